package kfas

import java.io.IOException
import java.nio.ByteBuffer
import java.util.zip.CRC32
import java.util.zip.ZipInputStream
import org.json.JSONException
import org.json.JSONObject

/** The file is damaged, foreign, or too new for this library. */
class ModelException(message: String, cause: Throwable? = null) : Exception(message, cause)

/** What the model file says about itself. The app needs no constants of its own. */
class Spec private constructor(json: JSONObject) {
    val streams: List<String> = json.strings("streams")
    val required: List<String> = json.strings("required")
    val cropSize: Int = json.getInt("crop_size")
    val margin: Double = json.getDouble("margin")
    val registration: String? = json.textOrNull("registration")
    val depthKind: String? = json.textOrNull("depth_kind")
    val threshold: Double = json.getDouble("threshold")
    val windowFrames: Int = json.getJSONObject("video").getInt("frames")
    val maxGapSeconds: Double = json.getJSONObject("video").getDouble("max_gap")
    val limits = Limits(json.getJSONObject("limits"))
    val secondLook = json.optJSONObject("second_look")?.let(::SecondLook)
    val isStereo: Boolean get() = "left" in streams

    class Limits internal constructor(json: JSONObject) {
        val minFace = json.getDouble("min_face")
        val minInside = json.getDouble("min_inside")
        val minContrast = json.getDouble("min_contrast")
        val maxSaturated = json.getDouble("max_saturated")
        val maxRoughness = json.getDouble("max_roughness")
        val minValidDepth = json.getDouble("min_valid_depth")
        val minDistance = json.getDouble("min_distance")
        val maxDistance = json.getDouble("max_distance")
        val maxDepthStep = json.getDouble("max_depth_step")
        val minMatch = json.getDouble("min_match")
        val minDifference = json.getDouble("min_difference")
    }

    class SecondLook internal constructor(json: JSONObject) {
        val match = json.getDouble("match")
        val margins = json.optJSONArray("margins")?.let { List(it.length(), it::getDouble) }.orEmpty()
        private val lowest = json.getDouble("lowest")
        private val highest = json.getDouble("highest")
        private val colourGap = json.optDouble("colour_gap", 0.0)
        private val colourPenalty = json.optDouble("colour_penalty", 0.0)

        /** The weight of the mean over several looks. It fades in, so that no score jumps at the ends. */
        fun closeness(score: Float) = minOf(score - lowest, highest - score).coerceIn(0.0, 1.0)

        /** What that mean loses when the views' colours are this far apart. */
        fun penalty(gap: Double) = colourPenalty * ((gap - colourGap) / 0.05).coerceIn(0.0, 1.0)
    }

    companion object {
        const val FORMAT_VERSION = 2
        private const val ENTRY_SIGNATURE = "PK\u0003\u0004"
        private const val MOST_ARCHIVE_BYTES = 1 shl 16
        private const val DAMAGED = "The model is damaged, or was not written by kfas export."

        /** Reads the zip entry at the end of a `.tflite` file, and checks the graph before it. */
        fun read(model: ByteBuffer): Spec = try {
            val bytes = ByteArray(model.remaining()).also { model.duplicate().get(it) }
            val tail = maxOf(bytes.size - MOST_ARCHIVE_BYTES, 0)
            val entry = String(bytes, tail, bytes.size - tail, Charsets.ISO_8859_1).lastIndexOf(ENTRY_SIGNATURE)
            if (entry < 0) throw ModelException(DAMAGED)
            val archive = ZipInputStream(bytes.inputStream(tail + entry, bytes.size - tail - entry))
            if (archive.nextEntry?.name != "kfas.json") throw ModelException(DAMAGED)
            val json = JSONObject(archive.readBytes().decodeToString())
            val version = json.getInt("format_version")
            if (version !in 1..FORMAT_VERSION) {
                throw ModelException("The model has format version $version; this library reads 1 to $FORMAT_VERSION. Update it.")
            }
            val checksum = CRC32().apply { update(bytes, 0, tail + entry) }.value
            if (checksum != json.getLong("graph_crc32")) throw ModelException(DAMAGED)
            if (json.isNull("threshold")) throw ModelException("The model has no threshold. Run kfas calibrate on it.")
            Spec(json)
        } catch (error: IOException) {
            throw ModelException(DAMAGED, error)
        } catch (error: JSONException) {
            throw ModelException(DAMAGED, error)
        }
    }
}

private fun JSONObject.strings(key: String) = getJSONArray(key).let { array -> List(array.length(), array::getString) }

private fun JSONObject.textOrNull(key: String) = if (isNull(key)) null else getString(key)
