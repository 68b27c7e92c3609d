package kfas

import kotlin.math.abs

private const val COMPARED = 16
private const val DARK = 20

/** A well-formed capture that cannot be judged. It ends as [Verdict.Undecided]. */
class Unusable(reason: String) : Exception(reason, null) {
    override fun fillInStackTrace() = this
}

/** The checks of `faces/guards.py`, with the limits from the model's spec. Each throws [Unusable]. */
class Guards(spec: Spec) {
    private val limits = spec.limits
    private val size = spec.cropSize
    private val rim = size / 4
    private val middle = size - 2 * rim
    private val values = IntArray(middle * middle)
    private val leftGrid = Grid()
    private val rightGrid = Grid()

    fun checkBox(stream: String, box: FaceBox, frame: Frame, smallest: Double = limits.minFace) {
        if (!(box.width > 0 && box.side >= smallest)) throw Unusable("the face is too small in $stream")
        if (!(box.square().shareInside(frame.bounds) >= limits.minInside)) throw Unusable("the face box lies outside the $stream frame")
    }

    /** Whether colour or infrared is too dark to show anything. */
    fun isDark(crop: FloatArray): Boolean {
        val channels = crop.size / (size * size)
        var sum = 0.0
        for (y in rim until size - rim) for (x in rim until size - rim) sum += crop[(y * size + x) * channels + channels / 2]
        return sum < DARK * middle * middle
    }

    /** For colour and infrared. Colour is judged by its green channel. */
    fun checkPicture(stream: String, crop: FloatArray, white: Int) {
        val channels = crop.size / (size * size)
        var sum = 0.0
        var squares = 0.0
        var steps = 0.0
        var saturated = 0
        for (y in rim until size - rim) for (x in rim until size - rim) {
            val at = (y * size + x) * channels + channels / 2
            val value = crop[at].toDouble()
            sum += value
            squares += value * value
            if (value >= 0.99 * white) saturated++
            if (x > rim) steps += (value - crop[at - channels]).let { it * it }
        }
        val count = middle * middle
        val variance = squares / count - (sum / count) * (sum / count)
        if (saturated > limits.maxSaturated * count) throw Unusable("$stream is saturated")
        if (variance < limits.minContrast * limits.minContrast) throw Unusable("$stream is blank")
        if (steps / (count - middle) > limits.maxRoughness * variance) throw Unusable("$stream is noise")
    }

    fun checkDepth(crop: FloatArray, metric: Boolean) {
        var count = 0
        for (y in rim until size - rim) for (x in rim until size - rim) {
            if (crop[y * size + x] > 0) values[count++] = crop[y * size + x].toInt()
        }
        if (count < limits.minValidDepth * values.size) throw Unusable("depth is blank or mostly missing")
        val distance = lowerMedian(count)
        if (!metric) {
            if (count == values.size && values[0] == values[count - 1]) throw Unusable("depth is blank")
            return
        }
        if (distance < limits.minDistance || distance > limits.maxDistance) {
            throw Unusable("depth makes no sense as millimetres: it puts the face $distance mm away")
        }
        count = 0
        for (y in rim until size - rim) for (at in y * size + rim + 1 until (y + 1) * size - rim) {
            if (crop[at] > 0 && crop[at - 1] > 0) values[count++] = abs(crop[at] - crop[at - 1]).toInt()
        }
        if (count == 0 || lowerMedian(count) > limits.maxDepthStep) throw Unusable("depth is noise")
    }

    /** Compares the frames at the same place, before any registration. */
    fun checkViewsDiffer(left: Frame, right: Frame, box: FaceBox) {
        val first = leftGrid.sample(left, box, COMPARED, COMPARED)
        val second = rightGrid.sample(right, box, COMPARED, COMPARED)
        var total = 0
        for (i in first.indices) for (shift in 0..16 step 8) total += abs((first[i] shr shift and 0xFF) - (second[i] shr shift and 0xFF))
        if (total < limits.minDifference * 3 * first.size) throw Unusable("the two views are the same image")
    }

    private fun lowerMedian(count: Int): Int {
        values.sort(0, count)
        return values[(count - 1) / 2]
    }
}
