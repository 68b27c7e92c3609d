package kfas

import java.nio.Buffer
import java.nio.ByteBuffer
import java.nio.ByteOrder

/** One plane of an image, from the buffer's position. Strides are in bytes. */
class Plane(buffer: ByteBuffer, val rowStride: Int, val pixelStride: Int) {
    internal val bytes: ByteBuffer = buffer.slice().order(ByteOrder.LITTLE_ENDIAN)

    /** Copies [rows] rows of [length] bytes, the first from pixel ([x], [y]), to places [step] bytes apart in [out]. */
    fun copyRows(x: Int, y: Int, rows: Int, length: Int, out: ByteArray, step: Int) {
        val reader = bytes.duplicate()
        for (row in 0 until rows) {
            (reader as Buffer).position((y + row) * rowStride + x * pixelStride) // ByteBuffer's own needs a newer Android
            reader.get(out, row * step, length)
        }
    }

    /** The last row needs no padding, as Android often leaves it out. */
    internal fun requireFits(width: Int, height: Int, pixelBytes: Int) {
        val row = (width - 1L) * pixelStride + pixelBytes
        require(pixelStride >= pixelBytes && rowStride >= row) {
            "Strides of $rowStride and $pixelStride bytes are too small for $width pixels of $pixelBytes."
        }
        val needed = (height - 1L) * rowStride + row
        val most = height.toLong() * rowStride + SLACK
        require(bytes.capacity() in needed..most) {
            "The buffer has ${bytes.capacity()} bytes, but a ${width}x$height plane with these strides has $needed to $most."
        }
    }

    private companion object {
        const val SLACK = 4096 // a buffer may be rounded up to a page
    }
}

/**
 * A camera buffer, which is read in place and never converted whole.
 *
 * `rotation` is the clockwise turn, in degrees, that makes it upright. [width] and [height] are upright.
 */
class Frame private constructor(
    val format: Format,
    val planes: List<Plane>,
    private val storedWidth: Int,
    private val storedHeight: Int,
    val rotation: Int,
    private val millimetresPerStep: Float = 1f,
) {
    enum class Format(internal val pixelBytes: Int) { YUV(1), RGBA(4), Y8(1), DEPTH16(2), U16(2) }

    /** How the upright axes lie in the buffer: exchanged or not, and each running forwards or backwards. */
    val sideways = rotation % 180 != 0
    val reversedAcross = rotation == 90 || rotation == 180
    val reversedDown = rotation >= 180

    val width = if (sideways) storedHeight else storedWidth
    val height = if (sideways) storedWidth else storedHeight
    val bounds get() = FaceBox(0, 0, width, height)

    /** Whether pixels are single 16-bit values. All other formats are read as packed 0xRRGGBB. */
    val isDeep get() = format.pixelBytes == 2

    init {
        require(rotation in listOf(0, 90, 180, 270)) { "The rotation must be 0, 90, 180 or 270, not $rotation." }
        require(storedWidth > 0 && storedHeight > 0) { "A frame cannot be ${storedWidth}x$storedHeight." }
        require(millimetresPerStep > 0) { "The depth unit must be positive, not $millimetresPerStep." }
        planes[0].requireFits(storedWidth, storedHeight, format.pixelBytes)
        for (chroma in planes.drop(1)) chroma.requireFits((storedWidth + 1) / 2, (storedHeight + 1) / 2, 1)
    }

    // Under any quarter turn, a pixel's offset is one term for its upright column plus one for its row.
    private fun columnOffset(x: Int, plane: Plane, shift: Int) =
        ((if (reversedAcross) width - 1 - x else x) shr shift) * (if (sideways) plane.rowStride else plane.pixelStride)

    private fun rowOffset(y: Int, plane: Plane, shift: Int) =
        ((if (reversedDown) height - 1 - y else y) shr shift) * (if (sideways) plane.pixelStride else plane.rowStride)

    /** Fills the grid's pixels; those outside the frame are 0. */
    internal fun read(grid: Grid) {
        val (first, last) = planes[0] to planes.last()
        val (columns, out, offsets) = Triple(grid.columns, grid.pixels, grid.offsets)
        var from = 0
        var until = grid.width
        while (from < until && columns[from] < 0) from++
        while (from < until && columns[until - 1] >= width) until--
        for (i in from until until) {
            offsets[2 * i] = columnOffset(columns[i], first, 0)
            offsets[2 * i + 1] = columnOffset(columns[i], last, 1)
        }
        out.fill(0, 0, grid.width * grid.height)
        for (j in 0 until grid.height) {
            val y = grid.rows[j]
            if (y !in 0 until height) continue
            val (at, row) = j * grid.width to rowOffset(y, first, 0)
            when (format) {
                Format.YUV -> readYuv(out, at, from, until, offsets, row, rowOffset(y, last, 1))
                Format.RGBA -> for (i in from until until) out[at + i] = Integer.reverseBytes(first.bytes.getInt(row + offsets[2 * i])) ushr 8
                Format.Y8 -> for (i in from until until) out[at + i] = (first.bytes.get(row + offsets[2 * i]).toInt() and 0xFF) * 0x010101
                else -> for (i in from until until) out[at + i] = deep(first.bytes.getShort(row + offsets[2 * i]).toInt() and 0xFFFF)
            }
        }
    }

    private fun deep(value: Int): Int = when {
        format == Format.DEPTH16 -> if (value shr 13 == NO_CONFIDENCE) 0 else value and 0x1FFF
        millimetresPerStep == 1f || value == 0xFFFF -> value
        else -> Math.rint((value * millimetresPerStep).toDouble()).toInt().coerceAtMost(0xFFFF)
    }

    /** Full-range BT.601, as Camera2 delivers it, in 22-bit fixed point. */
    private fun readYuv(out: IntArray, at: Int, from: Int, until: Int, offsets: IntArray, row: Int, chromaRow: Int) {
        val luma = planes[0].bytes
        val blue = planes[1].bytes
        val red = planes[2].bytes
        for (i in from until until) {
            val y = ((luma.get(row + offsets[2 * i]).toInt() and 0xFF) shl 22) + (1 shl 21)
            val u = (blue.get(chromaRow + offsets[2 * i + 1]).toInt() and 0xFF) - 128
            val v = (red.get(chromaRow + offsets[2 * i + 1]).toInt() and 0xFF) - 128
            out[at + i] = (byte(y + 5880414 * v) shl 16) or (byte(y - 1443411 * u - 2995303 * v) shl 8) or byte(y + 7432307 * u)
        }
    }

    private fun byte(fixed: Int) = minOf(maxOf(fixed shr 22, 0), 255)

    companion object {
        private const val NO_CONFIDENCE = 1

        fun yuv420(y: Plane, u: Plane, v: Plane, width: Int, height: Int, rotation: Int = 0): Frame {
            require(u.rowStride == v.rowStride && u.pixelStride == v.pixelStride) { "U and V must share their strides." }
            return Frame(Format.YUV, listOf(y, u, v), width, height, rotation)
        }

        fun rgba(buffer: ByteBuffer, width: Int, height: Int, rowStride: Int = 4 * width, rotation: Int = 0) =
            Frame(Format.RGBA, listOf(Plane(buffer, rowStride, 4)), width, height, rotation)

        /** Grey, infrared, or relative depth. */
        fun y8(buffer: ByteBuffer, width: Int, height: Int, rowStride: Int = width, rotation: Int = 0) =
            Frame(Format.Y8, listOf(Plane(buffer, rowStride, 1)), width, height, rotation)

        /** Android's DEPTH16. A pixel with no confidence is a hole. */
        fun depth16(buffer: ByteBuffer, width: Int, height: Int, rowStride: Int = 2 * width, rotation: Int = 0) =
            Frame(Format.DEPTH16, listOf(Plane(buffer, rowStride, 2)), width, height, rotation)

        /** Plain little-endian 16-bit depth or infrared. */
        fun u16(
            buffer: ByteBuffer, width: Int, height: Int, rowStride: Int = 2 * width, rotation: Int = 0, millimetresPerStep: Float = 1f,
        ) = Frame(Format.U16, listOf(Plane(buffer, rowStride, 2)), width, height, rotation, millimetresPerStep)
    }
}
