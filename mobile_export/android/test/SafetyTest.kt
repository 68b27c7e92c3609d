package kfas.test

import java.nio.ByteBuffer
import java.util.Random
import kfas.Capture
import kfas.FaceBox
import kfas.Frame
import kfas.FramePairer
import kfas.LivenessChecker
import kfas.ModelException
import kfas.Network
import kfas.Verdict
import org.junit.jupiter.api.Assertions
import org.junit.jupiter.api.Assertions.assertEquals
import org.junit.jupiter.api.Assertions.assertTrue
import org.junit.jupiter.api.Test

private inline fun <reified T : Throwable> assertThrows(crossinline action: () -> Unit): T =
    Assertions.assertThrows(T::class.java) { action() }

class SafetyTest {
    private val checker = checker(modelBytes("multimodal"))
    private val cases = checks("multimodal/assets/checks").cases
    private val live = cases.first { (it.score ?: -99.0) > checker.spec.threshold }
    private val attack = cases.first { (it.score ?: 99.0) < checker.spec.threshold }
    private val rgb = live.streams.getValue("rgb")
    private val depth = live.streams.getValue("depth")

    private fun assertUndecided(reason: String, verdict: Verdict) =
        assertTrue(verdict is Verdict.Undecided && reason in verdict.reason, "$verdict")

    @Test fun wrongBufferSizesAreRefused() {
        for (size in listOf(0, 640 * 480 * 4 - 1, 2 * 640 * 480 * 4)) {
            assertThrows<IllegalArgumentException> { Frame.rgba(ByteBuffer.allocate(size), 640, 480) }
        }
        assertThrows<IllegalArgumentException> { Frame.y8(ByteBuffer.allocate(100), 10, 10, rowStride = 9) }
        assertThrows<IllegalArgumentException> { Frame.y8(ByteBuffer.allocate(100), 10, 10, rotation = 45) }
    }

    @Test fun badBoxesAreUndecided() {
        val boxes = listOf(FaceBox(900, 900, 100, 100), FaceBox(50, 50, 4, 4), FaceBox(150, 150, -90, -90), FaceBox(Double.NaN, 0.0, 90.0, 90.0))
        for (box in boxes) assertUndecided("the face", checker.check(Capture.multimodal(box, depth.frame(), rgb.frame())))
    }

    @Test fun missingBlankAndNoisyStreamsAreUndecided() {
        val box = rgb.box!!
        val noise = ByteArray(rgb.bytes.size).also(Random(0)::nextBytes)
        assertUndecided("without depth", checker.check(Capture.multimodal(box, rgb = rgb.frame())))
        assertUndecided("without depth", checker.check(Capture.stereo(rgb.frame(), rgb.frame(), box)))
        assertUndecided("depth is blank", checker.check(Capture.multimodal(box, Frame.u16(ByteBuffer.allocate(2 * 224 * 224), 224, 224))))
        assertUndecided("rgb is noise", checker.check(Capture.multimodal(box, depth.frame(), Frame.rgba(ByteBuffer.wrap(noise), rgb.width, rgb.height))))
        assertThrows<IllegalArgumentException> { checker.check(Capture.multimodal(box, depth = rgb.frame())) }
    }

    @Test fun holesMayBeMarked65535() {
        val marked = depth.bytes.copyOf()
        val plain = depth.bytes.copyOf()
        for (at in marked.indices step 14) {
            marked.fill(-1, at, at + 2)
            plain.fill(0, at, at + 2)
        }
        val (found, expected) = listOf(marked, plain).map {
            val frame = Frame.u16(ByteBuffer.wrap(it), depth.width, depth.height)
            checker.check(Capture.multimodal(rgb.box!!, frame, rgb.frame()))
        }
        assertTrue(expected !is Verdict.Undecided)
        assertEquals(expected, found)
    }

    @Test fun identicalViewsAreUndecided() =
        assertUndecided("same image", checker(modelBytes("stereo")).check(Capture.stereo(rgb.frame(), rgb.frame(), rgb.box!!)))

    @Test fun damagedAndNewerModelsAreRefused() {
        val bytes = modelBytes("multimodal")
        val flipped = listOf(5000, bytes.size - 300).map { at -> bytes.copyOf().also { it[at] = (it[at] + 1).toByte() } }
        for (damaged in flipped + listOf(ByteArray(0), bytes.copyOf(bytes.size / 2))) assertThrows<ModelException> { checker(damaged) }
        val newer = assertThrows<ModelException> { checker(fixtures.resolve("newer.tflite").readBytes()) }
        assertTrue("format version 99" in newer.message!!)
    }

    @Test fun useAfterCloseThrows() {
        checker.close()
        checker.close()
        assertThrows<IllegalStateException> { checker.check(live.capture()) }
    }

    @Test fun aScoreThatIsNotFiniteIsUndecided() {
        val broken = object : Network {
            override fun score(crops: Map<String, FloatArray>) = Float.POSITIVE_INFINITY

            override fun close() = Unit
        }
        assertUndecided("not finite", LivenessChecker(direct(modelBytes("multimodal")), { broken }).check(live.capture()))
    }

    @Test fun theWindowRestartsAfterAnAttackAGapOrAnotherTrack() {
        val video = checker.video()
        var millis = 0L
        fun step(case: kfas.SelfCheck.Case = live, id: Int = 1, wait: Long = 33): Char {
            millis += wait
            return video.check(case.capture(), millis * 1_000_000, id).javaClass.simpleName[0]
        }
        fun run() = "${step()}${step()}${step()}"
        assertEquals("UULL", run() + step())
        assertEquals("AUUL", step(attack) + run())
        assertEquals("UULL", step(wait = 2000) + run())
        assertEquals("UUUL", step(id = 2) + run())
    }

    @Test fun framesArePairedByTimeAndAllClosed() {
        val (pairs, closed) = mutableListOf<Pair<Long, Long>>() to mutableListOf<Long>()
        class Stamp(val time: Long) : AutoCloseable {
            override fun close() = check(closed.add(time))
        }
        FramePairer<Stamp>(2, { it.time }) { first, second -> pairs += first.time to second.time }.use { pairer ->
            for ((stream, time) in listOf(0 to 0L, 0 to 33L, 1 to 34L, 1 to 67L, 1 to 99L, 0 to 100L, 0 to 133L)) pairer.add(stream, Stamp(time))
        }
        assertEquals(listOf(33L to 34L, 100L to 99L), pairs)
        assertEquals(listOf(0L, 33, 34, 67, 99, 100, 133), closed.sorted())
    }
}
