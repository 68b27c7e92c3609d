package kfas.stereo

import org.opencv.core.CvType
import org.opencv.core.Mat
import org.opencv.core.Size
import org.opencv.imgproc.Imgproc

/** `Part` of `faces/registration.py`: how much of the face registers the views. */
internal enum class Part(val share: Double, val rim: Int, val steps: Int, val leastGain: Double) {
    WHOLE(1.0, 3, 12, 5e-4),
    MIDDLE(0.65, 6, 4, 0.0),
    TO_THE_EDGES(1.0, 1, 4, 0.0),
}

/** `fit` of `faces/registration.py`. [free] lists the entries of the warp that may change. */
internal class Fitter(private val size: Int, private val part: Part, free: IntArray, private val matcher: Matcher) {
    private val wide = Mat()
    private val grey = Mat()
    private val small = Mat()
    private val target = Mat(FIT, FIT, CvType.CV_32F)
    private val targetInside = target.submat(part.rim, FIT - part.rim, part.rim, FIT - part.rim)
    private val moving = Mat()
    private val ecc = Ecc(FIT - 2 * part.rim, FIT + 2 * SLACK, free)

    /** Puts the left crop under the best warp in [out], and returns its correlation. If the fit diverges: the plain crop, and -1. */
    fun fit(left: View, rightCrop: Mat, out: Mat): Double {
        val slack = SLACK.toDouble() * size / FIT
        left.crop(wide, scaling(1.0, -slack), (size + 2 * slack + 0.5).toInt())
        fittingPattern(rightCrop, FIT, target)
        fittingPattern(wide, FIT + 2 * SLACK, moving)
        val found = scaling(1.0, (SLACK + part.rim).toDouble())
        val match = ecc.align(targetInside, moving, found, part.steps, part.leastGain)
        if (match.isNaN()) {
            left.crop(out)
            return -1.0
        }
        val inFit = scaling(1.0, -SLACK.toDouble()) * found * scaling(1.0, -part.rim.toDouble())
        left.crop(out, scaling(size.toDouble() / FIT) * inFit * scaling(FIT.toDouble() / size))
        return match
    }

    private fun fittingPattern(colour: Mat, side: Int, out: Mat) {
        Imgproc.cvtColor(colour, grey, Imgproc.COLOR_RGB2GRAY)
        Imgproc.resize(grey, small, Size(side.toDouble(), side.toDouble()), 0.0, 0.0, Imgproc.INTER_AREA)
        matcher.localContrast(small, out)
        Imgproc.GaussianBlur(out, out, Size(3.0, 3.0), 0.8)
    }

    private companion object {
        const val FIT = 32
        const val SLACK = 6
    }
}
