package kfas.litert

import java.nio.ByteBuffer
import java.nio.ByteOrder
import kfas.Network
import org.tensorflow.lite.Interpreter

/** LiteRT on one thread, which is the fastest for networks this small. */
class LiteRtNetwork(model: ByteBuffer) : Network {
    private val interpreter = Interpreter(model, Interpreter.Options().setNumThreads(1))
    private val inputs = HashMap<String, ByteBuffer>()
    private val output = Array(1) { FloatArray(1) }

    override fun score(crops: Map<String, FloatArray>): Float {
        for ((name, crop) in crops) {
            val buffer = inputs.getOrPut(name) { ByteBuffer.allocateDirect(4 * crop.size).order(ByteOrder.nativeOrder()) }
            buffer.rewind()
            buffer.asFloatBuffer().put(crop)
        }
        interpreter.runSignature(inputs.toMap<String, Any>(), mapOf<String, Any>("score" to output), "serving_default")
        return output[0][0]
    }

    override fun close() = interpreter.close()
}
