package kfas.test

import java.io.File
import java.nio.ByteBuffer
import kfas.Frame
import kfas.LivenessChecker
import kfas.Plane
import kfas.SelfCheck
import kfas.litert.LiteRtNetwork
import kfas.stereo.StereoCropper
import org.opencv.core.Core

/** Written by `prepare.py`: for each kind, a kit, and checks in each layout with Python's scores. */
val fixtures = File(System.getProperty("fixtures")).also {
    System.loadLibrary(Core.NATIVE_LIBRARY_NAME)
    Core.setNumThreads(1)
}

fun modelBytes(kind: String) = fixtures.resolve("$kind/assets/liveness.tflite").readBytes()

fun direct(bytes: ByteArray): ByteBuffer = ByteBuffer.allocateDirect(bytes.size).put(bytes).flip()

fun checker(bytes: ByteArray) = LivenessChecker(direct(bytes), ::LiteRtNetwork, ::StereoCropper)

fun checks(folder: String) = SelfCheck { fixtures.resolve("$folder/$it").readBytes() }

/** An upright plane as a sensor turned by [rotation] stores it: padded rows, gaps between pixels, a short last row. */
class Stored(upright: ByteArray, wide: Int, tall: Int, size: Int, rotation: Int, val pixelStride: Int = size) {
    val width = if (rotation % 180 == 0) wide else tall
    val height = if (rotation % 180 == 0) tall else wide
    val rowStride = width * pixelStride + 24
    val buffer = direct(
        ByteArray((height - 1) * rowStride + (width - 1) * pixelStride + size) { 0x55 }.also { out ->
            for (row in 0 until height) for (column in 0 until width) {
                var (x, y, h, w) = listOf(column, row, height, width)
                repeat(rotation / 90) { // one clockwise quarter turn
                    x = (h - 1 - y).also { y = x }
                    h = w.also { w = h }
                }
                upright.copyInto(out, row * rowStride + column * pixelStride, (y * wide + x) * size, (y * wide + x + 1) * size)
            }
        },
    )
    val plane get() = Plane(buffer, rowStride, pixelStride)
}

/** The stream as Android would deliver it. [variant] picks planar or interleaved chroma, and DEPTH16 or plain depth. */
fun delivered(name: String, stream: SelfCheck.Stream, rotation: Int, variant: Boolean): Frame {
    val (wide, tall) = stream.width to stream.height
    fun stored(size: Int, bytes: ByteArray = stream.bytes) = Stored(bytes, wide, tall, size, rotation)
    return when {
        stream.layout == "rgba" -> stored(4).run { Frame.rgba(buffer, width, height, rowStride, rotation) }
        stream.layout == "y8" -> stored(1).run { Frame.y8(buffer, width, height, rowStride, rotation) }
        stream.layout == "i420" -> {
            val (u, v) = listOf(4, 5).map {
                val bytes = stream.bytes.copyOfRange(wide * tall * it / 4, wide * tall * (it + 1) / 4)
                Stored(bytes, wide / 2, tall / 2, 1, rotation, if (variant) 2 else 1).plane
            }
            stored(1).run { Frame.yuv420(plane, u, v, width, height, rotation) }
        }
        name == "depth" && variant -> stored(2, withConfidence(stream.bytes)).run { Frame.depth16(buffer, width, height, rowStride, rotation) }
        else -> stored(2).run { Frame.u16(buffer, width, height, rowStride, rotation) }
    }
}

/** Holes become a plausible distance with no confidence; all else gets some confidence. */
private fun withConfidence(depth: ByteArray) = depth.copyOf().also {
    for (low in it.indices step 2) {
        val hole = it[low].toInt() == 0 && it[low + 1].toInt() == 0
        it[low + 1] = (if (hole) 1 shl 5 or 3 else it[low + 1].toInt() or (listOf(0, 2, 5, 7)[low / 2 % 4] shl 5)).toByte()
    }
}
