package kfas.stereo

import kfas.FaceBox
import kfas.Frame
import kfas.Grid
import kotlin.math.ceil
import kotlin.math.floor
import org.opencv.core.CvType
import org.opencv.core.Mat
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
    private val grid = Grid()
    private var bytes = ByteArray(0)
    private val levels = mutableListOf(Mat())
    private var pixels = levels[0]
    private var fromCrop = scaling(1.0)
    private var warped = ByteArray(0)

    fun load(frame: Frame, square: FaceBox, reach: Double) {
        val wide = square.square(reach)
        val (x, y) = maxOf(floor(wide.x).toInt(), 0) to maxOf(floor(wide.y).toInt(), 0)
        val width = minOf(ceil(wide.x + wide.width).toInt(), frame.width) - x
        val height = minOf(ceil(wide.y + wide.height).toInt(), frame.height) - y
        val packed = grid.sample(frame, FaceBox(x, y, width, height), width, height)
        if (bytes.size < 3 * width * height) bytes = ByteArray(3 * width * height)
        val rgb = bytes
        for (i in 0 until width * height) {
            rgb[3 * i] = (packed[i] shr 16).toByte()
            rgb[3 * i + 1] = (packed[i] shr 8).toByte()
            rgb[3 * i + 2] = packed[i].toByte()
        }
        pixels = levels[0].apply { create(height, width, CvType.CV_8UC3) }
        pixels.put(0, 0, rgb, 0, 3 * width * height)
        fromCrop = scaling(square.width / size, square.x - x, square.y - y)
        var level = 0
        while (fromCrop.values[0] >= 2) {
            if (++level == levels.size) levels.add(Mat())
            Imgproc.pyrDown(pixels, levels[level])
            pixels = levels[level]
            for (i in 0 until 6) fromCrop.values[i] /= 2
        }
        if (fromCrop.values[0] >= 1.4) Imgproc.GaussianBlur(pixels, pixels, Size(3.0, 3.0), 0.0)
        pixels.get(0, 0, rgb)
    }

    /**
     * [warp] maps the pixels of the result to those of the plain crop. This is OpenCV 5's `warpPerspective`;
     * older builds round positions to 1/32 of a pixel, which is enough to move the score.
     */
    fun crop(out: Mat, warp: Warp = scaling(1.0), side: Int = size) {
        val m = (fromCrop * warp).values
        val (width, height, source) = Triple(pixels.cols(), pixels.rows(), bytes)
        if (warped.size < 3 * side * side) warped = ByteArray(3 * side * side)
        val target = warped
        for (row in 0 until side) for (column in 0 until side) {
            val scale = 1 / (m[6] * column + m[7] * row + m[8])
            val x = ((m[0] * column + m[1] * row + m[2]) * scale).toFloat().coerceIn(0f, width - 1f)
            val y = ((m[3] * column + m[4] * row + m[5]) * scale).toFloat().coerceIn(0f, height - 1f)
            val left = x.toInt()
            val top = y.toInt()
            val across = if (left < width - 1) 3 else 0
            val down = if (top < height - 1) 3 * width else 0
            for (channel in 0..2) {
                val at = 3 * (top * width + left) + channel
                val upper = mix(source[at], source[at + across], x - left)
                val lower = mix(source[at + down], source[at + down + across], x - left)
                target[3 * (row * side + column) + channel] = (upper + (lower - upper) * (y - top) + 0.5f).toInt().toByte()
            }
        }
        out.create(side, side, CvType.CV_8UC3)
        out.put(0, 0, target, 0, 3 * side * side)
    }

    private fun mix(first: Byte, second: Byte, share: Float): Float {
        val start = first.toInt() and 0xFF
        return start + ((second.toInt() and 0xFF) - start) * share
    }
}
