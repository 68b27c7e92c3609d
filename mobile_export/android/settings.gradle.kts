pluginManagement { repositories { google(); gradlePluginPortal() } }
dependencyResolutionManagement { repositories { google(); mavenCentral() } }

rootProject.name = "keras-fas"
include(":core", ":stereo", ":litert", ":sample")
