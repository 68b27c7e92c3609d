plugins {
    id("com.android.library")
    kotlin("android")
}

android {
    namespace = "kfas.litert"
    compileSdk = 36
    defaultConfig { minSdk = 23 }
}

kotlin { jvmToolchain(17) }

dependencies {
    api(project(":core"))
    implementation("com.google.ai.edge.litert:litert:2.1.6")
}
