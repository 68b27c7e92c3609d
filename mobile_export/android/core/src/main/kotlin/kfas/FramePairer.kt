package kfas

import kotlin.math.abs

/** Pairs the images of two streams by timestamp. It closes every image, after [onPair] if it found a partner. */
class FramePairer<T : AutoCloseable>(
    private val toleranceNanos: Long,
    private val timestamp: (T) -> Long,
    private val onPair: (first: T, second: T) -> Unit,
) : AutoCloseable {
    private val waiting = List(2) { ArrayDeque<T>() }

    /** [stream] is 0 or 1. */
    @Synchronized
    fun add(stream: Int, image: T) {
        val (firsts, seconds) = waiting
        waiting[stream].addLast(image)
        if (waiting[stream].size > MOST_WAITING) waiting[stream].removeAt(0).close()
        while (firsts.isNotEmpty() && seconds.isNotEmpty()) {
            val lead = timestamp(firsts[0]) - timestamp(seconds[0])
            if (abs(lead) > toleranceNanos) (if (lead < 0) firsts else seconds).removeAt(0).close()
            else firsts.removeAt(0).use { first -> seconds.removeAt(0).use { second -> onPair(first, second) } }
        }
    }

    @Synchronized
    override fun close() = waiting.forEach { images -> images.onEach { it.close() }.clear() }

    companion object {
        /** An `ImageReader` needs room for one more than this. */
        const val MOST_WAITING = 2
    }
}
