package kfas.test

import android.content.res.AssetManager
import android.graphics.ImageFormat
import android.graphics.PixelFormat
import android.graphics.Rect
import android.media.Image
import kfas.SelfCheck
import org.junit.jupiter.api.Assertions.assertEquals
import org.junit.jupiter.api.Test

/** Runs the code of docs/android.md, which `prepare.py` copies into the package `manual`. */
class ManualTest {
    private fun assets(kind: String) = AssetManager(fixtures.resolve("$kind/assets"))

    private fun SelfCheck.Stream.image(time: Long = 0): Image {
        val (format, size) = if (layout == "rgba") PixelFormat.RGBA_8888 to 4 else ImageFormat.DEPTH16 to 2
        return Image(format, width, height, arrayOf(Image.Plane(direct(bytes), size * width, size)), time)
    }

    private fun SelfCheck.Stream.rect() = box!!.run { Rect(x.toInt(), y.toInt(), (x + width).toInt(), (y + height).toInt()) }

    @Test fun theDepthDoorOpensForALiveFaceOnly() {
        val door = manual.DepthDoor(assets("multimodal"))
        val opened = checks("multimodal/assets/checks").cases.map { case ->
            case.streams.getValue("rgb").let { door.admits(it.image(), case.streams.getValue("depth").image(), it.rect(), 0) }
        }
        assertEquals(listOf(true, false, true, false), opened)
    }

    @Test fun theStereoDoorOpensOnTheThirdFrame() {
        val door = manual.StereoDoor(assets("stereo"))
        val (left, right) = listOf("left", "right").map(checks("stereo/assets/checks").cases[0].streams::getValue)
        val opened = (1..3L).map { door.admits(left.image(it), right.image(it), right.rect(), 7) }
        assertEquals(listOf(false, false, true), opened)
    }

    @Test fun theIntegrationProofPasses() = assertEquals(emptyList<String>(), manual.prove(assets("stereo")))
}
