package kfas.test

import kfas.Verdict
import kotlin.math.abs
import org.junit.jupiter.api.Assertions.assertEquals
import org.junit.jupiter.api.Assertions.assertTrue
import org.junit.jupiter.api.Test

private val LAYOUTS = listOf("rgba", "i420", "y8", "rgba-large", "i420-large")

class ParityTest {
    private fun compare(kind: String, usualGap: Double, layouts: List<String> = LAYOUTS) = checker(modelBytes(kind)).use { checker ->
        assertEquals(emptyList<String>(), checks("$kind/assets/checks").failures(checker))
        val gaps = mutableListOf<Double>()
        val faults = mutableListOf<String>()
        for (layout in layouts) {
            val checks = checks("$kind-$layout")
            assertTrue(checks.cases.size >= if (layout.endsWith("large")) 20 else 200)
            for ((number, case) in checks.cases.withIndex()) for (rotation in 0..270 step 90) {
                val variant = (number + rotation / 90) % 2 == 0
                val verdict = checker.check(case.capture { name, stream -> delivered(name, stream, rotation, variant) })
                val margin = (case.score ?: Double.NEGATIVE_INFINITY) - checker.spec.threshold
                val disagree = abs(margin) > checks.tolerance && (margin >= 0) != verdict is Verdict.Live
                gaps += checks.gap(case, verdict)
                if (disagree || gaps.last() > checks.allowed(case, checker.spec)) faults += "$layout capture $number: $verdict against ${case.score}"
            }
        }
        gaps.sort()
        println("$kind: ${gaps.size} gaps; median ${gaps[gaps.size / 2]}, 99th percentile ${gaps[gaps.size * 99 / 100]}, largest ${gaps.last()}")
        assertEquals(emptyList<String>(), faults.distinct())
        assertTrue(gaps[gaps.size / 2] <= usualGap)
    }

    @Test fun stereoScoresMatchPython() = compare("stereo", 0.2)

    @Test fun aStoredModelWithAColourPenaltyMatchesPython() = compare("stored", 0.2, listOf("rgba"))

    @Test fun multimodalScoresMatchPython() = compare("multimodal", 0.0)
}
