package kfas

import kotlin.math.floor

/** Reusable storage for pixels sampled from a frame. The arithmetic is that of `faces/sampling.py`. */
class Grid {
    var width = 0
        private set
    var height = 0
        private set
    var pixels = IntArray(0)
        private set
    internal var columns = IntArray(0)
    internal var rows = IntArray(0)
    internal var offsets = IntArray(0)

    /** Takes the pixel under the centre of each cell of a grid laid over [region]. */
    fun sample(frame: Frame, region: FaceBox, width: Int, height: Int): IntArray {
        this.width = width
        this.height = height
        if (pixels.size < width * height) pixels = IntArray(width * height)
        if (offsets.size < 2 * width) offsets = IntArray(2 * width)
        columns = positions(columns, region.x, region.width, width)
        rows = positions(rows, region.y, region.height, height)
        frame.read(this)
        return pixels
    }

    private fun positions(old: IntArray, start: Double, length: Double, count: Int): IntArray {
        val positions = if (old.size < count) IntArray(count) else old
        for (i in 0 until count) positions[i] = floor(start + (i + 0.5) * (length / count)).toInt()
        return positions
    }
}
