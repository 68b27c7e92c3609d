package kfas

import java.nio.ByteBuffer

/** A score is a logit; higher is live. */
sealed interface Verdict {
    data class Live(val score: Float) : Verdict

    data class Attack(val score: Float) : Verdict

    data class Undecided(val reason: String) : Verdict
}

/** All that the library needs of a runtime: raw crops by input name in, the score out. */
interface Network : AutoCloseable {
    fun score(crops: Map<String, FloatArray>): Float
}

/**
 * Judges captures with one exported model. Calls from several threads take turns.
 *
 * @param stereo `::StereoCropper`, for a stereo model. Other models need no OpenCV.
 * @throws ModelException if the file is damaged or too new.
 */
class LivenessChecker(model: ByteBuffer, runtime: (ByteBuffer) -> Network, stereo: ((Spec) -> Cropper)? = null) : AutoCloseable {
    val spec = Spec.read(model)
    private val cropper =
        if (spec.isStereo) requireNotNull(stereo) { "A stereo model needs stereo = ::StereoCropper." }(spec) else MultimodalCropper(spec)
    private val crops = spec.streams.associateWith { FloatArray(spec.cropSize * spec.cropSize * if (it == "depth" || it == "ir") 1 else 3) }
    private var network: Network? = runtime(model)

    @Synchronized
    fun check(capture: Capture): Verdict {
        val network = checkNotNull(network) { "This LivenessChecker is closed." }
        val missing = spec.required.filterNot(capture.frames::containsKey)
        if (missing.isNotEmpty() || spec.streams.none(capture.frames::containsKey)) {
            return Verdict.Undecided("this model gives no verdict without ${missing.ifEmpty { spec.streams }.joinToString(" and ")}")
        }
        try {
            cropper.crop(capture, crops)
        } catch (unusable: Unusable) {
            return Verdict.Undecided(unusable.message.orEmpty())
        }
        var score = network.score(crops)
        spec.secondLook?.takeIf { it.closeness(score) > 0 }?.let { rule ->
            val second = (cropper.furtherLooks(capture, crops).map(network::score) + score).average() - rule.penalty(cropper.colourGap())
            score += (rule.closeness(score) * (second - score)).toFloat()
        }
        return when {
            !score.isFinite() -> Verdict.Undecided("the model's score is not finite")
            score >= spec.threshold -> Verdict.Live(score)
            else -> Verdict.Attack(score)
        }
    }

    /** A checker for the frames of one stream. */
    fun video() = VideoChecker(this)

    @Synchronized
    override fun close() {
        network?.close()
        network = null
    }
}
