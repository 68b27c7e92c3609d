package kfas

import java.nio.ByteBuffer
import kotlin.math.abs
import org.json.JSONObject

/** The captures that `kfas export --android` writes, each with Python's answer. [read] gives a file of `checks/`. */
class SelfCheck(read: (String) -> ByteArray) {
    class Stream(val layout: String, val bytes: ByteArray, val width: Int, val height: Int, val box: FaceBox?) {
        fun frame(): Frame = when (layout) {
            "rgba" -> Frame.rgba(ByteBuffer.wrap(bytes), width, height)
            "y8" -> Frame.y8(ByteBuffer.wrap(bytes), width, height)
            else -> Frame.u16(ByteBuffer.wrap(bytes), width, height)
        }
    }

    /** [score] is null where Python was undecided. */
    class Case(val streams: Map<String, Stream>, val score: Double?) {
        fun capture(frame: (String, Stream) -> Frame = { _, stream -> stream.frame() }) = Capture(
            streams.mapValues { (name, stream) -> frame(name, stream) },
            streams.mapNotNull { (name, stream) -> stream.box?.let { name to it } }.toMap(),
        )
    }

    private val expected = JSONObject(read("expected.json").decodeToString())
    val tolerance = expected.getDouble("tolerance")
    val cases: List<Case> = expected.getJSONArray("captures").let { captures ->
        List(captures.length(), captures::getJSONObject).map { entry ->
            val streams = entry.getJSONObject("streams")
            val score = if (entry.isNull("score")) null else entry.getDouble("score")
            Case(streams.keys().asSequence().associate { "$it" to stream(streams.getJSONObject("$it"), read) }, score)
        }
    }

    /** Describes each capture that this device scores differently from Python. An empty list is a pass. */
    fun failures(checker: LivenessChecker): List<String> = cases.mapIndexedNotNull { number, case ->
        val verdict = checker.check(case.capture())
        "capture $number: expected the score ${case.score}, got $verdict".takeIf { gap(case, verdict) > allowed(case, checker.spec) }
    }

    /** The tolerance, which widens far from the threshold, where scores are less steady and matter less. */
    fun allowed(case: Case, spec: Spec) =
        maxOf(tolerance, expected.getDouble("share_of_margin") * abs((case.score ?: spec.threshold) - spec.threshold))

    /** The difference in score; infinite if only one side is undecided. */
    fun gap(case: Case, verdict: Verdict): Double {
        val score = (verdict as? Verdict.Live)?.score ?: (verdict as? Verdict.Attack)?.score
        return if (score != null && case.score != null) abs(score - case.score)
        else if (score == null && case.score == null) 0.0 else Double.POSITIVE_INFINITY
    }

    private fun stream(json: JSONObject, read: (String) -> ByteArray): Stream {
        val box = json.optJSONArray("box")?.run { FaceBox(getDouble(0), getDouble(1), getDouble(2), getDouble(3)) }
        val file = json.getString("file")
        return Stream(file.substringAfterLast('.'), read(file), json.getInt("width"), json.getInt("height"), box)
    }
}
