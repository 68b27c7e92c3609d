package kfas.stereo

import kfas.Capture
import kfas.Cropper
import kfas.Guards
import kfas.ModelException
import kfas.Spec
import kfas.Unusable
import org.opencv.core.CvType
import org.opencv.core.Mat
import org.opencv.core.Size
import org.opencv.imgproc.Imgproc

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
    private val leftView = View(size)
    private val rightView = View(size)
    private val crop = Mat()
    private val wide = Mat()
    private val grey = Mat()
    private val small = Mat()
    private val floats = Mat()
    private val target = Mat(FIT, FIT, CvType.CV_32F)
    private val targetInside = target.submat(RIM, FIT - RIM, RIM, FIT - RIM)
    private val moving = Mat()
    private val ecc = Ecc(FIT - 2 * RIM, FIT + 2 * SLACK, free)

    override fun crop(capture: Capture, crops: Map<String, FloatArray>) {
        val (left, right) = capture.frames.getValue("left") to capture.frames.getValue("right")
        val (box, hint) = capture.boxes.getValue("right") to capture.boxes["left"]
        require(!left.isDeep && !right.isDeep) { "Stereo views must be YUV, RGBA or Y8 frames." }
        guards.checkBox("right", box, right)
        if (hint != null) guards.checkBox("left", hint, left)
        rightView.load(right, box.square(spec.margin), 1.1)
        rightView.crop(crop)
        take("right", crops)
        guards.checkViewsDiffer(left, right, box)
        val face = matcher.findInLeft(left, right, box, hint)
        guards.checkBox("left", face, left)
        leftView.load(left, face.square(spec.margin), 1.5)
        leftView.crop(crop, fit())
        take("left", crops)
    }

    private fun take(stream: String, crops: Map<String, FloatArray>) {
        crop.convertTo(floats, CvType.CV_32F)
        floats.get(0, 0, crops.getValue(stream))
        guards.checkPicture(stream, crops.getValue(stream), 0xFF)
    }

    /** The best warp from the right crop, which [crop] holds, to the left one. */
    private fun fit(): Warp {
        val slack = SLACK.toDouble() * size / FIT
        leftView.crop(wide, scaling(1.0, -slack), (size + 2 * slack + 0.5).toInt())
        fittingPattern(crop, FIT, target)
        fittingPattern(wide, FIT + 2 * SLACK, moving)
        val found = scaling(1.0, (SLACK + RIM).toDouble())
        val match = ecc.align(targetInside, moving, found)
        if (!(match >= spec.limits.minMatch)) throw Unusable("the two views do not show the same face")
        val inFit = scaling(1.0, -SLACK.toDouble()) * found * scaling(1.0, -RIM.toDouble())
        return scaling(size.toDouble() / FIT) * inFit * scaling(FIT.toDouble() / size)
    }

    private fun fittingPattern(colour: Mat, side: Int, out: Mat) {
        Imgproc.cvtColor(colour, grey, Imgproc.COLOR_RGB2GRAY)
        Imgproc.resize(grey, small, Size(side.toDouble(), side.toDouble()), 0.0, 0.0, Imgproc.INTER_AREA)
        matcher.localContrast(small, out)
        Imgproc.GaussianBlur(out, out, Size(3.0, 3.0), 0.8)
    }

    private companion object {
        const val FIT = 32
        const val RIM = 3
        const val SLACK = 6
    }
}
