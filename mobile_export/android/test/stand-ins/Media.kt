package android.media

import java.nio.ByteBuffer

class Image(val format: Int, val width: Int, val height: Int, val planes: Array<Plane>, val timestamp: Long = 0) {
    class Plane(val buffer: ByteBuffer, val rowStride: Int, val pixelStride: Int)
}
