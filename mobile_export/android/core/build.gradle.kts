plugins { kotlin("jvm") }

kotlin { jvmToolchain(17) }

dependencies {
    compileOnly("org.json:json:20180130") // Android has it built in
}
