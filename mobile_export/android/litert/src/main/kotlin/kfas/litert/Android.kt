package kfas.litert

import android.content.res.AssetManager
import android.graphics.ImageFormat
import android.graphics.PixelFormat
import android.graphics.Rect
import android.media.Image
import java.io.FileInputStream
import java.nio.channels.FileChannel
import kfas.Cropper
import kfas.FaceBox
import kfas.Frame
import kfas.LivenessChecker
import kfas.Plane
import kfas.Spec

private const val Y8 = 0x20203859 // ImageFormat.Y8, public from Android 10

/** Maps a model from the assets. Gradle stores `.tflite` files uncompressed, as this needs. */
fun AssetManager.livenessChecker(name: String = "liveness.tflite", stereo: ((Spec) -> Cropper)? = null): LivenessChecker {
    val model = openFd(name).use { asset ->
        FileInputStream(asset.fileDescriptor).channel.map(FileChannel.MapMode.READ_ONLY, asset.startOffset, asset.declaredLength)
    }
    return LivenessChecker(model, ::LiteRtNetwork, stereo)
}

/** Valid until the image is closed. [rotation] is the clockwise turn that makes it upright. */
fun Image.toFrame(rotation: Int = 0): Frame {
    val first = planes[0]
    return when (format) {
        ImageFormat.YUV_420_888 -> planes.map { Plane(it.buffer, it.rowStride, it.pixelStride) }
            .let { (y, u, v) -> Frame.yuv420(y, u, v, width, height, rotation) }
        PixelFormat.RGBA_8888 -> Frame.rgba(first.buffer, width, height, first.rowStride, rotation)
        ImageFormat.DEPTH16 -> Frame.depth16(first.buffer, width, height, first.rowStride, rotation)
        Y8 -> Frame.y8(first.buffer, width, height, first.rowStride, rotation)
        else -> throw IllegalArgumentException("Image format $format is not YUV_420_888, RGBA_8888, Y8 or DEPTH16.")
    }
}

fun Rect.toFaceBox() = FaceBox(left, top, right - left, bottom - top)
