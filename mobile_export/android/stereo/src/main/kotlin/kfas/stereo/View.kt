package kfas.stereo

import java.nio.ByteBuffer
import java.nio.ByteOrder
import kfas.FaceBox
import kfas.Frame
import kotlin.math.ceil
import kotlin.math.floor
import org.opencv.core.CvType
import org.opencv.core.Mat
import org.opencv.core.Rect
import org.opencv.core.Size
import org.opencv.imgproc.Imgproc

/** A 3x3 matrix, by rows. */
internal class Warp(vararg val values: Double) {
    operator fun times(other: Warp) =
        Warp(*DoubleArray(9) { i -> (0..2).sumOf { k -> values[i / 3 * 3 + k] * other.values[k * 3 + i % 3] } })
}

/** Maps pixel centres to those of a grid [scale] times as fine, whose corner lies at ([x], [y]) there. */
internal fun scaling(scale: Double, x: Double = 0.0, y: Double = x) =
    Warp(scale, 0.0, x + (scale - 1) / 2, 0.0, scale, y + (scale - 1) / 2, 0.0, 0.0, 1.0)

/** `View` of `faces/registration.py`: the pixels round one square of a frame, reduced towards the crop's size. */
internal class View(private val size: Int) {
    private val reader = RegionReader()
    private val levels = mutableListOf<Mat>()
    private val reduced = Mat()
    private var bytes = ByteArray(0)
    private var packed = IntArray(0)
    private var fromCrop = scaling(1.0)
    private var warped = ByteArray(0)

    fun load(frame: Frame, square: FaceBox, reach: Double) {
        val wide = square.square(reach)
        val (x, y) = maxOf(floor(wide.x).toInt(), 0) to maxOf(floor(wide.y).toInt(), 0)
        val width = minOf(ceil(wide.x + wide.width).toInt(), frame.width) - x
        val height = minOf(ceil(wide.y + wide.height).toInt(), frame.height) - y
        fromCrop = scaling(square.width / size, square.x - x, square.y - y)
        var pixels = reader.read(frame, Rect(x, y, width, height), halveScale())
        var level = 0
        while (halveScale()) {
            if (level == levels.size) levels.add(Mat())
            pixels = levels[level++].also { Imgproc.pyrDown(pixels, it) }
        }
        if (fromCrop.values[0] >= 1.4) Imgproc.GaussianBlur(pixels, pixels, Size(3.0, 3.0), 0.0)
        keep(pixels)
    }

    /** Takes a crop as the frame. */
    fun load(crop: Mat) {
        fromCrop = scaling(1.0)
        keep(crop)
    }

    private fun keep(pixels: Mat) {
        Imgproc.cvtColor(pixels, reduced, Imgproc.COLOR_RGB2BGRA)
        val count = reduced.total().toInt()
        if (packed.size < count) {
            packed = IntArray(count)
            bytes = ByteArray(4 * count)
        }
        reduced.get(0, 0, bytes)
        ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asIntBuffer().get(packed, 0, count)
    }

    /** Whether the pixels are to be halved once more. */
    private fun halveScale() = (fromCrop.values[0] >= 2).also { if (it) for (i in 0 until 6) fromCrop.values[i] /= 2 }

    /**
     * [warp] maps the pixels of the result to those of the plain crop. This is OpenCV 5's `warpPerspective`;
     * older builds round positions to 1/32 of a pixel, which is enough to move the score.
     */
    fun crop(out: Mat, warp: Warp = scaling(1.0), side: Int = size) {
        val matrix = (fromCrop * warp).values
        val (width, height) = reduced.cols() to reduced.rows()
        if (warped.size < 3 * side * side) warped = ByteArray(3 * side * side)
        for (row in 0 until side) warpRow(matrix, row, side, width, height)
        out.create(side, side, CvType.CV_8UC3)
        out.put(0, 0, warped, 0, 3 * side * side)
    }

    /** Bilinear. The three channels are weighed at once, in 21 bits each of one Long. */
    private fun warpRow(m: DoubleArray, row: Int, side: Int, width: Int, height: Int) {
        val source = packed
        val target = warped
        for (column in 0 until side) {
            val scale = ONE / (m[6] * column + m[7] * row + m[8])
            val x = ((m[0] * column + m[1] * row + m[2]) * scale + 0.5).toInt().coerceIn(0, (width - 1) * ONE)
            val y = ((m[3] * column + m[4] * row + m[5]) * scale + 0.5).toInt().coerceIn(0, (height - 1) * ONE)
            val across = x and ONE - 1
            val down = y and ONE - 1
            val both = across * down + ONE / 2 shr BITS
            val upper = (y shr BITS) * width + (x shr BITS)
            val lower = upper + width * minOf(down, 1)
            val next = minOf(across, 1)
            val sums = spread(source[upper]) * (ONE - across - down + both) + spread(source[upper + next]) * (across - both) +
                spread(source[lower]) * (down - both) + spread(source[lower + next]) * both + spread(0x010101) * (ONE / 2)
            val at = 3 * (row * side + column)
            target[at] = (sums shr 42 + BITS).toByte()
            target[at + 1] = (sums shr 21 + BITS).toByte()
            target[at + 2] = (sums shr BITS).toByte()
        }
    }

    private fun spread(rgb: Int) = rgb.toLong().let { (it and 0xFF0000 shl 26) or (it and 0xFF00 shl 13) or (it and 0xFF) }

    private companion object {
        const val BITS = 13
        const val ONE = 1 shl BITS
    }
}
