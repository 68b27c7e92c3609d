package android.content.res

import java.io.Closeable
import java.io.File
import java.io.FileInputStream
import java.io.InputStream

/** Stand-ins for Android's classes, with the members that the adapter uses. The assets are a folder. */
class AssetManager(private val folder: File) {
    fun open(name: String): InputStream = folder.resolve(name).inputStream()

    fun openFd(name: String) = AssetFileDescriptor(folder.resolve(name))
}

class AssetFileDescriptor(file: File) : Closeable {
    private val stream = FileInputStream(file)
    val fileDescriptor: java.io.FileDescriptor = stream.fd
    val startOffset = 0L
    val declaredLength = file.length()

    override fun close() = stream.close()
}
