package kfas.test

/** Prints the median milliseconds from 640x480 frames and their boxes to a verdict. `benchmarks/android.py` runs it. */
fun main() {
    for (kind in listOf("stereo", "multimodal")) for (layout in listOf("rgba", "i420")) for (rotation in listOf(0, 90)) {
        val checker = checker(modelBytes(kind))
        val captures = checks("$kind-$layout-large").cases.map { it.capture { name, stream -> delivered(name, stream, rotation, true) } }
        val times = List(4000) {
            val start = System.nanoTime()
            checker.check(captures[it % captures.size])
            (System.nanoTime() - start) / 1e6
        }
        println("$kind $layout, turned by $rotation: ${times.drop(2000).sorted()[1000]}")
    }
}
