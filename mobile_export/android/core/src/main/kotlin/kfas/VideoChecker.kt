package kfas

/**
 * Says live only after a run of passing frames of one face, and only while frames keep passing.
 * Any other frame, a gap in time, a jump of the box or another tracking id starts the run again.
 */
class VideoChecker internal constructor(private val checker: LivenessChecker) {
    private class Run(val scores: List<Float>, val nanos: Long, val trackingId: Int?, val box: FaceBox)

    private var run: Run? = null

    /** The score of a live verdict is the lowest in the window. */
    @Synchronized
    fun check(capture: Capture, timestampNanos: Long, trackingId: Int?): Verdict {
        val last = run.also { run = null }
        val verdict = checker.check(capture)
        if (verdict !is Verdict.Live) return verdict
        val (spec, box) = checker.spec to capture.boxes.getValue(capture.reference!!)
        val earlier = last?.takeIf {
            it.trackingId == trackingId && timestampNanos - it.nanos in 1..(spec.maxGapSeconds * 1e9).toLong() &&
                minOf(box.shareInside(it.box), it.box.shareInside(box)) >= SAME_PLACE
        }
        val scores = (earlier?.scores.orEmpty() + verdict.score).takeLast(spec.windowFrames)
        run = Run(scores, timestampNanos, trackingId, box)
        if (scores.size < spec.windowFrames) return Verdict.Undecided("waiting: ${scores.size} of ${spec.windowFrames} frames have passed")
        return Verdict.Live(scores.min())
    }

    /** Call this for a frame with no face, or with several. */
    @Synchronized
    fun reset() {
        run = null
    }

    private companion object {
        const val SAME_PLACE = 0.5
    }
}
