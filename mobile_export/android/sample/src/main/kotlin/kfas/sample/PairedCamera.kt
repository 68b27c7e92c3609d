package kfas.sample

import android.graphics.ImageFormat
import android.hardware.camera2.CameraCaptureSession
import android.hardware.camera2.CameraDevice
import android.hardware.camera2.params.OutputConfiguration
import android.hardware.camera2.params.SessionConfiguration
import android.media.Image
import android.media.ImageReader
import android.os.Handler
import android.util.Size
import kfas.FramePairer

/** Two streams of one open camera, delivered as pairs on [handler]'s thread. Images are closed after `onPair`. */
class PairedCamera private constructor(
    camera: CameraDevice, outputs: List<Output>, handler: Handler, onFailure: () -> Unit, onPair: (Image, Image) -> Unit,
) : AutoCloseable {
    private class Output(val size: Size, val format: Int, val physicalId: String? = null)

    private val pairer = FramePairer(TOLERANCE_NANOS, Image::getTimestamp, onPair)
    private val readers = outputs.map { ImageReader.newInstance(it.size.width, it.size.height, it.format, FramePairer.MOST_WAITING + 2) }

    init {
        val request = camera.createCaptureRequest(CameraDevice.TEMPLATE_PREVIEW)
        val configurations = readers.mapIndexed { stream, reader ->
            reader.setOnImageAvailableListener({ it.acquireNextImage()?.let { image -> pairer.add(stream, image) } }, handler)
            request.addTarget(reader.surface)
            OutputConfiguration(reader.surface).apply { setPhysicalCameraId(outputs[stream].physicalId) }
        }
        val callback = object : CameraCaptureSession.StateCallback() {
            override fun onConfigured(session: CameraCaptureSession) {
                session.setRepeatingRequest(request.build(), null, handler)
            }

            override fun onConfigureFailed(session: CameraCaptureSession) = onFailure()
        }
        camera.createCaptureSession(SessionConfiguration(SessionConfiguration.SESSION_REGULAR, configurations, { handler.post(it) }, callback))
    }

    /** Close the camera first. */
    override fun close() {
        pairer.close()
        readers.forEach(ImageReader::close)
    }

    companion object {
        private const val TOLERANCE_NANOS = 5_000_000L

        /** Two of a logical camera's `physicalCameraIds`. After Android 9 a device may refuse, which calls [onFailure]. */
        fun stereo(
            camera: CameraDevice, leftId: String, rightId: String, size: Size, handler: Handler,
            onFailure: () -> Unit, onPair: (left: Image, right: Image) -> Unit,
        ) = PairedCamera(camera, listOf(leftId, rightId).map { Output(size, ImageFormat.YUV_420_888, it) }, handler, onFailure, onPair)

        /** A camera with the DEPTH_OUTPUT capability. */
        fun depth(
            camera: CameraDevice, colourSize: Size, depthSize: Size, handler: Handler,
            onFailure: () -> Unit, onPair: (colour: Image, depth: Image) -> Unit,
        ): PairedCamera {
            val outputs = listOf(Output(colourSize, ImageFormat.YUV_420_888), Output(depthSize, ImageFormat.DEPTH16))
            return PairedCamera(camera, outputs, handler, onFailure, onPair)
        }
    }
}
