package kfas.stereo

import kfas.Capture
import kfas.Cropper
import kfas.FaceBox
import kfas.Guards
import kfas.ModelException
import kfas.Spec
import kfas.Unusable
import kotlin.math.abs
import kotlin.math.ln
import org.opencv.core.Core
import org.opencv.core.CvType
import org.opencv.core.Mat
import org.opencv.core.Size
import org.opencv.imgproc.Imgproc

private const val CELLS = 8
private const val HAZE = 40.0

/** Lays the left view over the right as `faces/registration.py` does. Load OpenCV first. */
class StereoCropper(private val spec: Spec) : Cropper {
    private val size = spec.cropSize
    private val free = when (spec.registration) {
        "homography" -> IntArray(8) { it }
        "translation" -> intArrayOf(2, 5)
        else -> throw ModelException("Registration by ${spec.registration} exists only in Python.")
    }
    private val guards = Guards(spec)
    private val matcher = Matcher()
    private val fitters = Part.entries.associateWith { Fitter(size, it, free, matcher) }
    private val view = View(size)
    private val leftCrop = Mat()
    private val rightCrop = Mat()
    private val refitted = Mat()
    private val recut = Mat()
    private val look = Mat()
    private val floats = Mat()
    private lateinit var faceInLeft: FaceBox

    override fun crop(capture: Capture, crops: Map<String, FloatArray>) {
        val (left, right) = capture.frames.getValue("left") to capture.frames.getValue("right")
        val (box, hint) = capture.boxes.getValue("right") to capture.boxes["left"]
        require(!left.isDeep && !right.isDeep) { "Stereo views must be YUV, RGBA or Y8 frames." }
        guards.checkBox("right", box, right)
        if (hint != null) guards.checkBox("left", hint, left)
        view.load(right, box.square(spec.margin), 1.1)
        view.crop(rightCrop)
        guards.checkPicture("right", fill(crops.getValue("right"), rightCrop), 0xFF)
        guards.checkViewsDiffer(left, right, box)

        fun register(part: Part, out: Mat): Pair<FaceBox, Double> {
            val face = matcher.findInLeft(left, right, box, hint, part)
            view.load(left, face.square(spec.margin), 1.5)
            return face to fitters.getValue(part).fit(view, rightCrop, out)
        }

        var best = register(Part.WHOLE, leftCrop)
        if (spec.secondLook?.let { best.second < it.match } == true) {
            val again = register(Part.MIDDLE, refitted)
            if (again.second > best.second) best = again.also { refitted.copyTo(leftCrop) }
        }
        faceInLeft = best.first
        guards.checkBox("left", faceInLeft, left)
        if (!(best.second >= spec.limits.minMatch)) throw Unusable("the two views do not show the same face")
        guards.checkPicture("left", fill(crops.getValue("left"), leftCrop), 0xFF)
    }

    override fun furtherLooks(capture: Capture, crops: Map<String, FloatArray>) = sequence {
        fun looking(left: Mat, zoom: Double, mirrored: Boolean) = crops.onEach { (stream, values) ->
            view.load(if (stream == "left") left else rightCrop)
            view.crop(look, scaling(1 / zoom, size * (1 - 1 / zoom) / 2))
            if (mirrored) Core.flip(look, look, 1)
            fill(values, look)
        }

        yield(looking(leftCrop, 1.0, true))
        for ((part, zoom) in listOf(Part.MIDDLE to 1.1, Part.TO_THE_EDGES to 0.9)) {
            view.load(leftCrop)
            fitters.getValue(part).fit(view, rightCrop, refitted)
            for (mirrored in listOf(false, true)) yield(looking(refitted, zoom, mirrored))
        }
        val rule = spec.secondLook ?: return@sequence
        for (factor in rule.margins) {
            view.load(capture.frames.getValue("right"), capture.boxes.getValue("right").square(factor * spec.margin), 1.1)
            view.crop(recut)
            view.load(capture.frames.getValue("left"), faceInLeft.square(factor * spec.margin), 1.5)
            val match = fitters.getValue(Part.WHOLE).fit(view, recut, refitted)
            if (match < rule.match && fitters.getValue(Part.MIDDLE).fit(view, recut, look) > match) look.copyTo(refitted)
            repeat(2) {
                yield(crops.onEach { (stream, values) -> fill(values, if (stream == "left") refitted else recut) })
                for (cut in listOf(refitted, recut)) Core.flip(cut, cut, 1)
            }
        }
    }

    override fun colourGap(): Double {
        val (left, right) = listOf(leftCrop, rightCrop).map { crop ->
            Imgproc.resize(crop, look, Size(CELLS.toDouble(), CELLS.toDouble()), 0.0, 0.0, Imgproc.INTER_AREA)
            fill(FloatArray(3 * CELLS * CELLS), look)
        }
        val ratios = left.zip(right) { one, other -> ln((one + HAZE) / (other + HAZE)) }
        val usual = median(ratios)
        return median(ratios.map { abs(it - usual) })
    }

    private fun median(even: List<Double>) = even.sorted().let { (it[it.size / 2 - 1] + it[it.size / 2]) / 2 }

    private fun fill(values: FloatArray, crop: Mat) = values.also {
        crop.convertTo(floats, CvType.CV_32F)
        floats.get(0, 0, it)
    }
}
