package kfas

private const val HOLE = 0xFFFF // as some SDKs mark one; it becomes 0

/** The frames of one moment, and face boxes by stream. The [reference] stream's box is the one that must be there. */
class Capture internal constructor(val frames: Map<String, Frame>, val boxes: Map<String, FaceBox>) {
    val reference: String? = referenceOf(frames.keys)

    companion object {
        /** [box] is in the right view. Without [leftBox], the whole left view is searched. */
        fun stereo(left: Frame, right: Frame, box: FaceBox, leftBox: FaceBox? = null) =
            Capture(mapOf("left" to left, "right" to right), present("right" to box, "left" to leftBox))

        /** [box] is in the first given of rgb, ir and depth. A stream without its own box has the same field of view. */
        fun multimodal(
            box: FaceBox, depth: Frame? = null, rgb: Frame? = null, ir: Frame? = null, depthBox: FaceBox? = null, irBox: FaceBox? = null,
        ): Capture {
            val frames = present("rgb" to rgb, "depth" to depth, "ir" to ir)
            return Capture(frames, present("depth" to depthBox, "ir" to irBox, referenceOf(frames.keys).orEmpty() to box))
        }

        private fun referenceOf(streams: Set<String>) = listOf("right", "rgb", "ir", "depth").firstOrNull(streams::contains)

        private fun <T : Any> present(vararg pairs: Pair<String, T?>) =
            pairs.mapNotNull { (name, value) -> value?.let { name to it } }.toMap()
    }
}

/** Fills one array of raw values for each of the model's streams, or throws [Unusable]. */
fun interface Cropper {
    fun crop(capture: Capture, crops: Map<String, FloatArray>)

    /** Refills [crops] with each further look at [capture], which is the one that was last cropped. */
    fun furtherLooks(capture: Capture, crops: Map<String, FloatArray>): Sequence<Map<String, FloatArray>> = emptySequence()

    /** How unlike the views that were last cropped are, as `inference/looks.py` measures it. */
    fun colourGap(): Double = 0.0
}

internal class MultimodalCropper(private val spec: Spec) : Cropper {
    private val size = spec.cropSize
    private val grid = Grid()
    private val guards = Guards(spec)

    override fun crop(capture: Capture, crops: Map<String, FloatArray>) {
        val reference = capture.frames.getValue(capture.reference!!)
        val box = capture.boxes.getValue(capture.reference)
        guards.checkBox(capture.reference, box, reference)
        for ((stream, crop) in crops) {
            val frame = capture.frames[stream]
            if (frame == null) {
                crop.fill(0f)
                continue
            }
            val face = capture.boxes[stream]?.square()
                ?: box.square().scaled(frame.width.toDouble() / reference.width, frame.height.toDouble() / reference.height)
            guards.checkBox(stream, face, frame, spec.limits.minFace * 0.75)
            if (stream == "depth") depth(frame, face.grown(spec.margin), crop) else picture(stream, frame, face.grown(spec.margin), crop)
        }
    }

    private fun depth(frame: Frame, region: FaceBox, crop: FloatArray) {
        val metric = spec.depthKind == "metric"
        require(if (metric) frame.isDeep else frame.format == Frame.Format.Y8) {
            "The model was trained on ${spec.depthKind} depth, which a ${frame.format} frame does not hold."
        }
        val pixels = grid.sample(frame, region, size, size)
        for (i in crop.indices) crop[i] = (if (metric) pixels[i] % HOLE else pixels[i] and 0xFF).toFloat()
        guards.checkDepth(crop, metric)
    }

    /** Each value is the rounded mean of four samples. Infrared from a colour frame is its green. A dark optional stream is absent. */
    private fun picture(stream: String, frame: Frame, region: FaceBox, crop: FloatArray) {
        require(stream == "ir" || !frame.isDeep) { "$stream must be a YUV, RGBA or Y8 frame." }
        val pixels = grid.sample(frame, region, 2 * size, 2 * size)
        val channels = crop.size / (size * size)
        val white = if (frame.isDeep) 0xFFFF else 0xFF
        for (channel in 0 until channels) {
            val shift = if (frame.isDeep) 0 else if (channels == 1) 8 else 16 - 8 * channel
            for (y in 0 until size) for (x in 0 until size) {
                val at = 4 * y * size + 2 * x
                val upper = (pixels[at] shr shift and white) + (pixels[at + 1] shr shift and white)
                val lower = (pixels[at + 2 * size] shr shift and white) + (pixels[at + 2 * size + 1] shr shift and white)
                crop[(y * size + x) * channels + channel] = ((upper + lower + 2) shr 2).toFloat()
            }
        }
        if (stream !in spec.required && guards.isDark(crop)) crop.fill(0f) else guards.checkPicture(stream, crop, white)
    }
}
