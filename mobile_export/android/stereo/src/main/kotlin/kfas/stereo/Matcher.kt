package kfas.stereo

import kfas.FaceBox
import kfas.Frame
import kfas.Grid
import org.opencv.core.Core
import org.opencv.core.CvType
import org.opencv.core.Mat
import org.opencv.core.Scalar
import org.opencv.core.Size
import org.opencv.imgproc.Imgproc

/** The OpenCV calls of `faces/matching.py`. */
internal class Matcher {
    private val grid = Grid()
    private var bytes = ByteArray(0)
    private val cells = Mat()
    private val halved = Mat()
    private val detail = Mat()
    private val smooth = Mat()
    private val face = Mat()
    private val scene = Mat()
    private val scores = Mat()

    fun localContrast(grey: Mat, out: Mat) {
        grey.convertTo(detail, CvType.CV_32F)
        Imgproc.GaussianBlur(detail, smooth, WINDOW, 2.0)
        Core.subtract(detail, smooth, detail)
        Core.multiply(detail, detail, out)
        Imgproc.GaussianBlur(out, smooth, WINDOW, 2.0)
        Core.add(smooth, Scalar(4.0), smooth)
        Core.sqrt(smooth, smooth)
        Core.divide(detail, smooth, out)
    }

    /** Where the right view's face is in the left view: near [hint], or anywhere. */
    fun findInLeft(left: Frame, right: Frame, box: FaceBox, hint: FaceBox?, part: Part): FaceBox {
        var zoom = left.height.toDouble() / right.height
        if (hint != null && hint.side / (box.side * zoom) !in 0.8..1.25) zoom = hint.side / box.side
        val side = box.side * part.share * zoom
        val region = (hint?.square(1.7) ?: left.bounds).run { FaceBox(x, y, maxOf(width, side), maxOf(height, side)) }
        pattern(right, box.square(part.share), box.side * part.share, face)
        pattern(left, region, side, scene)
        for (row in 0 until scene.rows() step 8) scene.row(row).also { Core.add(it, STRIPE, it) }.release()
        Imgproc.matchTemplate(scene, face, scores, Imgproc.TM_CCOEFF_NORMED)
        val best = Core.minMaxLoc(scores).maxLoc
        val step = 2 * side / FACE_CELLS
        return FaceBox(region.x + best.x * step, region.y + best.y * step, side, side).square(1 / part.share)
    }

    private fun pattern(frame: Frame, region: FaceBox, faceSide: Double, out: Mat) {
        val step = faceSide / FACE_CELLS
        val (width, height) = (region.width / step + 0.5).toInt() to (region.height / step + 0.5).toInt()
        val pixels = grid.sample(frame, FaceBox(region.x, region.y, width * step, height * step), width, height)
        if (bytes.size < width * height) bytes = ByteArray(width * height)
        for (i in 0 until width * height) bytes[i] = (pixels[i] shr 8).toByte()
        cells.create(height, width, CvType.CV_8UC1)
        cells.put(0, 0, bytes, 0, width * height)
        Imgproc.pyrDown(cells, halved)
        localContrast(halved, out)
    }

    private companion object {
        const val FACE_CELLS = 40
        val STRIPE = Scalar(0.02) // on a blank wall, the correlation would be one rounding error over another
        val WINDOW = Size(9.0, 9.0)
    }
}
