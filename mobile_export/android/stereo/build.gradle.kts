plugins {
    id("com.android.library")
    kotlin("android")
}

android {
    namespace = "kfas.stereo"
    compileSdk = 36
    defaultConfig { minSdk = 23 }
}

kotlin { jvmToolchain(17) }

dependencies {
    api(project(":core"))
    api("org.opencv:opencv:4.12.0")
}
