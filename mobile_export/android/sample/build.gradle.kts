plugins {
    id("com.android.library")
    kotlin("android")
}

android {
    namespace = "kfas.sample"
    compileSdk = 36
    defaultConfig { minSdk = 28 }
}

kotlin { jvmToolchain(17) }

dependencies {
    implementation(project(":litert"))
}
