package kfas.stereo

import kotlin.math.abs
import kotlin.math.floor
import kotlin.math.sqrt
import org.opencv.core.Core
import org.opencv.core.CvType
import org.opencv.core.Mat

/**
 * Evangelidis and Psarakis's alignment by enhanced correlation, with the steps and the stopping rule of OpenCV 5's
 * `findTransformECC`. Older builds round positions to 1/32 of a pixel, stop after another step, and so move the score.
 * [free] lists the entries of the warp that may change.
 */
internal class Ecc(private val side: Int, private val movingSide: Int, private val free: IntArray) {
    private val count = free.size
    private val target = FloatArray(side * side)
    private val moving = FloatArray(movingSide * movingSide)

    /** Value, slope across and slope down for each pixel of the moving picture, inside a rim of zeros. */
    private val padded = FloatArray(3 * (movingSide + 2) * (movingSide + 2))
    private val inside = BooleanArray(side * side)

    /** Over the target's pixels: the derivative by each entry of the warp, then both pictures less their means. */
    private val rows = Array(10) { DoubleArray(side * side) }
    private val warped = rows[8]
    private val centred = rows[9]
    private val normal = Mat(count, count, CvType.CV_64F)
    private val sides = Mat(count, 2, CvType.CV_64F)
    private val solved = Mat()

    /** Moves [warp], which maps [fixed]'s pixels to [other]'s, and returns their correlation, or NaN if it diverges. */
    fun align(fixed: Mat, other: Mat, warp: Warp, steps: Int, leastGain: Double): Double {
        fixed.get(0, 0, target)
        other.get(0, 0, moving)
        differentiate()
        var match = -1.0
        repeat(steps) {
            val last = match
            match = step(warp.values)
            if (!(abs(match - last) >= leastGain)) return match
        }
        return match
    }

    private fun differentiate() {
        val last = movingSide - 1
        for (y in 0..last) for (x in 0..last) {
            val from = y * movingSide + x
            val to = 3 * ((y + 1) * (movingSide + 2) + x + 1)
            padded[to] = moving[from]
            padded[to + 1] = if (x in 1 until last) (moving[from + 1] - moving[from - 1]) / 2 else 0f
            padded[to + 2] = if (y in 1 until last) (moving[from + movingSide] - moving[from - movingSide]) / 2 else 0f
        }
    }

    private fun step(m: DoubleArray): Double {
        for (y in 0 until side) sampleRow(m, y)
        val energy = centre(warped)
        for (i in centred.indices) centred[i] = if (inside[i]) target[i].toDouble() else 0.0
        val targetEnergy = centre(centred)
        val products = DoubleArray(count * count)
        for (a in 0 until count) for (b in 0..a) {
            products[a * count + b] = dot(rows[free[a]], rows[free[b]])
            products[b * count + a] = products[a * count + b]
        }
        val onto = DoubleArray(2 * count) { dot(rows[free[it / 2]], if (it % 2 == 0) warped else centred) }
        normal.put(0, 0, *products)
        sides.put(0, 0, *onto)
        if (!Core.solve(normal, sides, solved)) return Double.NaN
        val moves = DoubleArray(2 * count).also { solved.get(0, 0, it) }
        val shared = dot(warped, centred)
        val unexplained = shared - (0 until count).sumOf { onto[2 * it + 1] * moves[2 * it] }
        if (!(unexplained > 0)) return Double.NaN
        val gain = (energy - (0 until count).sumOf { onto[2 * it] * moves[2 * it] }) / unexplained
        for (a in 0 until count) m[free[a]] += gain * moves[2 * a + 1] - moves[2 * a]
        return shared / sqrt(energy * targetEnergy)
    }

    private fun sampleRow(m: DoubleArray, y: Int) {
        for (x in 0 until side) {
            val scale = 1 / (m[6] * x + m[7] * y + 1)
            val u = (m[0] * x + m[1] * y + m[2]) * scale
            val v = (m[3] * x + m[4] * y + m[5]) * scale
            val i = y * side + x
            inside[i] = minOf(u, v) >= -0.5 && maxOf(u, v) < movingSide - 0.5
            warped[i] = bilinear(u, v, 0)
            val across = bilinear(u, v, 1) * scale
            val down = bilinear(u, v, 2) * scale
            val nearer = -u * across - v * down
            rows[0][i] = across * x
            rows[1][i] = across * y
            rows[2][i] = across
            rows[3][i] = down * x
            rows[4][i] = down * y
            rows[5][i] = down
            rows[6][i] = nearer * x
            rows[7][i] = nearer * y
        }
    }

    private fun bilinear(u: Double, v: Double, channel: Int): Double {
        if (!(u > -1 && v > -1 && u < movingSide && v < movingSide)) return 0.0
        val x = floor(u)
        val y = floor(v)
        val upper = 3 * ((y.toInt() + 1) * (movingSide + 2) + x.toInt() + 1) + channel
        val lower = upper + 3 * (movingSide + 2)
        val top = padded[upper] + (u - x) * (padded[upper + 3] - padded[upper])
        return top + (v - y) * (padded[lower] + (u - x) * (padded[lower + 3] - padded[lower]) - top)
    }

    /** Takes their mean off the values that fall inside the moving picture, and returns their sum of squares. */
    private fun centre(values: DoubleArray): Double {
        var sum = 0.0
        for (i in values.indices) if (inside[i]) sum += values[i]
        val mean = sum / inside.count { it }
        var squares = 0.0
        for (i in values.indices) if (inside[i]) {
            values[i] -= mean
            squares += values[i] * values[i]
        }
        return squares
    }

    private fun dot(a: DoubleArray, b: DoubleArray): Double {
        var sum = 0.0
        for (i in a.indices) sum += a[i] * b[i]
        return sum
    }
}
