package kfas

import kotlin.math.sqrt

/** A face, in pixels of the upright frame, which is how ML Kit and MediaPipe report it. */
data class FaceBox(val x: Double, val y: Double, val width: Double, val height: Double) {
    constructor(x: Int, y: Int, width: Int, height: Int) :
        this(x.toDouble(), y.toDouble(), width.toDouble(), height.toDouble())

    /** The side of the square of equal area. */
    val side: Double get() = sqrt(width * height)

    fun square(margin: Double = 1.0) = resized(side * margin, side * margin)

    fun grown(factor: Double) = resized(width * factor, height * factor)

    fun scaled(across: Double, down: Double) = FaceBox(x * across, y * down, width * across, height * down)

    /** How much of this box lies inside the other. */
    fun shareInside(other: FaceBox): Double {
        val across = minOf(x + width, other.x + other.width) - maxOf(x, other.x)
        val down = minOf(y + height, other.y + other.height) - maxOf(y, other.y)
        return maxOf(across, 0.0) * maxOf(down, 0.0) / (width * height)
    }

    private fun resized(wide: Double, tall: Double) =
        FaceBox(x + width / 2 - wide / 2, y + height / 2 - tall / 2, wide, tall)
}
