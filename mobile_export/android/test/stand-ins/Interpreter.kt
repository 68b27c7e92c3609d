package org.tensorflow.lite

import com.sun.jna.Memory
import com.sun.jna.Native
import com.sun.jna.NativeLibrary
import com.sun.jna.Pointer
import java.nio.ByteBuffer

/** The part of LiteRT's Java API that the adapter uses, over the real runtime's C API. */
class Interpreter(private val file: ByteBuffer, options: Options) : AutoCloseable {
    class Options {
        fun setNumThreads(threads: Int) = this
    }

    private val result = Memory(256)
    private val environment = make("CreateEnvironment", 0, null)
    private val model = make("CreateModelFromBuffer", environment, Native.getDirectBufferPointer(file), file.capacity().toLong())
    private val settings = make("CreateOptions").also { call("SetOptionsHardwareAccelerators", it, 1) }
    private val compiled = make("CreateCompiledModel", environment, model, settings)
    private val signature = make("GetModelSignature", model, 0L)
    private val inputs = (0 until Pointer.nativeValue(make("GetNumSignatureInputs", signature)))
        .associate { make("GetSignatureInputName", signature, it).getString(0) to buffer("Input", it) }
    private val output = buffer("Output", 0)
    private val handles = Memory(64).apply { (inputs.values + output).forEachIndexed { i, it -> setPointer(8L * i, it) } }

    private fun call(name: String, vararg arguments: Any?) =
        check(library.getFunction("LiteRt$name").invokeInt(arguments) == 0) { "LiteRt$name failed" }

    private fun make(name: String, vararg arguments: Any?): Pointer = call(name, *arguments, result).let { result.getPointer(0) }

    private fun buffer(side: String, index: Long): Pointer {
        val type = Memory(256).also { call("GetRankedTensorType", make("GetSignature${side}TensorByIndex", signature, index), it) }
        val needs = make("GetCompiledModel${side}BufferRequirements", compiled, 0L, index)
        return make("CreateManagedTensorBufferFromRequirements", environment, type, needs)
    }

    private fun locked(buffer: Pointer, action: (Pointer) -> Unit) {
        call("LockTensorBuffer", buffer, result, 2)
        action(result.getPointer(0))
        call("UnlockTensorBuffer", buffer)
    }

    fun runSignature(given: Map<String, Any>, wanted: Map<String, Any>, key: String) {
        check(key == "serving_default" && given.keys == inputs.keys)
        for ((name, buffer) in inputs) {
            val bytes = given[name] as ByteBuffer
            locked(buffer) { it.getByteBuffer(0, bytes.capacity().toLong()).put(bytes) }
        }
        call("RunCompiledModel", compiled, 0L, inputs.size.toLong(), handles, 1L, handles.share(8L * inputs.size))
        locked(output) { ((wanted["score"] as Array<*>)[0] as FloatArray)[0] = it.getFloat(0) }
    }

    override fun close() = library.getFunction("LiteRtDestroyCompiledModel").invokeVoid(arrayOf(compiled))

    private companion object {
        val library: NativeLibrary = NativeLibrary.getInstance(System.getProperty("litert.library"))
    }
}
