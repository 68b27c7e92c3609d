package kfas.stereo

import kfas.Frame
import kfas.Plane
import org.opencv.core.Core
import org.opencv.core.CvType
import org.opencv.core.Mat
import org.opencv.core.MatOfFloat
import org.opencv.core.Rect
import org.opencv.core.Size
import org.opencv.imgproc.Imgproc

/** Converts one region of a camera buffer to upright RGB. It halves first, so that a quarter is left to convert and turn. */
internal class RegionReader {
    private var bytes = ByteArray(0)
    private val strided = List(2) { Mat() }
    private val packed = List(2) { Mat() }
    private val halved = Mat()
    private val chroma = List(2) { Mat() }
    private val stored = Mat()
    private val upright = Mat()

    /** What `pyrDown` makes of chroma that was doubled, for a region that starts on an even pixel and on an odd one. */
    private val doubledThenHalved = listOf(MatOfFloat(5 / 16f, 10 / 16f, 1 / 16f), MatOfFloat(1 / 16f, 10 / 16f, 5 / 16f))

    /** [region] is in upright pixels, inside the frame. With [halve], the result is its `pyrDown`. */
    fun read(frame: Frame, region: Rect, halve: Boolean): Mat {
        // With odd sides, halving keeps the same pixels from either end, so it may come before the turn.
        val area = asStored(frame, with(region) { if (halve) Rect(x, y, width - 1 or 1, height - 1 or 1) else this })
        val whole = copy(frame.planes[0], area, if (frame.format == Frame.Format.RGBA) 4 else 1, 0)
        val first = if (halve) halved.also { Imgproc.pyrDown(whole, it) } else whole
        when (frame.format) {
            Frame.Format.RGBA -> Imgproc.cvtColor(first, stored, Imgproc.COLOR_RGBA2RGB)
            Frame.Format.YUV -> {
                val (u, v) = List(2) { readChroma(frame.planes[it + 1], area, halve, chroma[it]) }
                Core.merge(listOf(first, v, u), upright)
                listOf(u, v).forEach(Mat::release)
                Imgproc.cvtColor(upright, stored, Imgproc.COLOR_YCrCb2RGB)
            }
            else -> Imgproc.cvtColor(first, stored, Imgproc.COLOR_GRAY2RGB)
        }
        if (frame.rotation == 0) return stored
        Core.rotate(stored, upright, TURNS.getValue(frame.rotation))
        return upright
    }

    private fun asStored(frame: Frame, region: Rect) = with(region) {
        val across = if (frame.reversedAcross) frame.width - x - width else x
        val down = if (frame.reversedDown) frame.height - y - height else y
        if (frame.sideways) Rect(down, across, height, width) else Rect(across, down, width, height)
    }

    /** A view of [out] that matches the luma of [area]. */
    private fun readChroma(plane: Plane, area: Rect, halve: Boolean, out: Mat): Mat = with(area) {
        val samples = copy(plane, Rect(x / 2, y / 2, (x + width + 1) / 2 - x / 2, (y + height + 1) / 2 - y / 2), 1, 1)
        if (halve) {
            Imgproc.sepFilter2D(samples, out, -1, doubledThenHalved[x % 2], doubledThenHalved[y % 2])
            out.submat(0, (height + 1) / 2, 0, (width + 1) / 2)
        } else {
            Imgproc.resize(samples, out, Size(), 2.0, 2.0, Imgproc.INTER_NEAREST)
            out.submat(Rect(x % 2, y % 2, width, height))
        }
    }

    /** Whole rows at a time, into the buffers numbered [slot]. The bytes between pixels are channels, which are dropped. */
    private fun copy(plane: Plane, area: Rect, pixelBytes: Int, slot: Int): Mat {
        val step = area.width * plane.pixelStride
        if (bytes.size < step * area.height) bytes = ByteArray(step * area.height)
        plane.copyRows(area.x, area.y, area.height, step - plane.pixelStride + pixelBytes, bytes, step)
        strided[slot].create(area.height, area.width, CvType.CV_8UC(plane.pixelStride))
        strided[slot].put(0, 0, bytes, 0, step * area.height)
        return if (plane.pixelStride == pixelBytes) strided[slot] else packed[slot].also { Core.extractChannel(strided[slot], it, 0) }
    }

    private companion object {
        val TURNS = mapOf(90 to Core.ROTATE_90_CLOCKWISE, 180 to Core.ROTATE_180, 270 to Core.ROTATE_90_COUNTERCLOCKWISE)
    }
}
