package android.graphics

class Rect(val left: Int, val top: Int, val right: Int, val bottom: Int)

object ImageFormat {
    const val YUV_420_888 = 0x23
    const val DEPTH16 = 0x44363159
}

object PixelFormat {
    const val RGBA_8888 = 1
}
