package kfas.test

import kfas.Verdict
import kotlin.math.abs
import org.junit.jupiter.api.Assertions.assertEquals
import org.junit.jupiter.api.Assertions.assertTrue
import org.junit.jupiter.api.Test

class ParityTest {
    private fun compare(kind: String) = checker(modelBytes(kind)).use { checker ->
        assertEquals(emptyList<String>(), checks("$kind/assets/checks").failures(checker))
        val gaps = mutableListOf<Double>()
        for (layout in listOf("rgba", "i420", "y8")) {
            val checks = checks("$kind-$layout")
            assertTrue(checks.cases.size >= 200)
            for ((number, case) in checks.cases.withIndex()) for (rotation in 0..270 step 90) for (variant in listOf(false, true)) {
                val verdict = checker.check(case.capture { name, stream -> delivered(name, stream, rotation, variant) })
                val where = "$kind $layout capture $number turned $rotation: $verdict against ${case.score}"
                assertTrue(checks.gap(case, verdict).also(gaps::add) <= checks.tolerance, where)
                case.score?.takeIf { abs(it - checker.spec.threshold) > checks.tolerance }?.let {
                    assertEquals(it >= checker.spec.threshold, verdict is Verdict.Live, where)
                }
            }
        }
        gaps.sort()
        println("$kind: ${gaps.size} comparisons; median gap ${gaps[gaps.size / 2]}, 99th percentile ${gaps[gaps.size * 99 / 100]}, largest ${gaps.last()}")
    }

    @Test fun stereoScoresMatchPython() = compare("stereo")

    @Test fun multimodalScoresMatchPython() = compare("multimodal")
}
