// swift-tools-version: 6.0
import PackageDescription

let package: Package = Package(name: "Runnel", platforms: [.macOS(.v14), .iOS(.v17), .tvOS(.v17), .watchOS(.v10)])

/// Adds a module that is also a product.
@MainActor @discardableResult func library(_ name: String, dependencies: [Target.Dependency]) -> Target {
    let target = Target.target(name: name, dependencies: dependencies)
    package.targets.append(target)
    package.products.append(.library(name: name, targets: [name]))
    return target
}

package.targets += [
    .systemLibrary(name: "CZlib", providers: [.apt(["zlib1g-dev"])]),
    .target(name: "RunnelSupport", dependencies: ["CZlib"]),
    .target(name: "RunnelQuery", dependencies: ["CLoaded", "RunnelSupport"]),
    .target(name: "RunnelEngine", dependencies: ["CLoaded", "RunnelCore"]),
    .systemLibrary(name: "CLinux"),
    .systemLibrary(name: "CLoaded"),
    .target(
        name: "RunnelFiles",
        dependencies: ["RunnelSupport", .target(name: "CLinux", condition: .when(platforms: [.linux]))]),
    // As with libcurl, the toolchain's own Foundation needs this libcrypto.
    .target(name: "CCrypto", linkerSettings: [.linkedLibrary(":libcrypto.so.3", .when(platforms: [.linux]))]),
    .target(
        name: "RunnelDigest",
        dependencies: ["RunnelCore", .target(name: "CCrypto", condition: .when(platforms: [.linux]))]),
]
let core: Target = library("RunnelCore", dependencies: ["RunnelFiles", "CLoaded"])
library("RunnelMiddleware", dependencies: ["CLoaded", "RunnelCore", "RunnelDigest"])
library("RunnelStreaming", dependencies: ["RunnelCore", "RunnelDigest", "RunnelQuery"])
library("RunnelDownload", dependencies: ["RunnelCore", "RunnelDigest"])
library("RunnelSync", dependencies: ["CLoaded", "RunnelDigest", "RunnelDownload", "RunnelMiddleware", "RunnelQuery"])
library("RunnelUpload", dependencies: ["RunnelCore", "RunnelDigest"])
library("RunnelWebSocket", dependencies: ["RunnelCore", "RunnelDigest"])
library("RunnelURLSession", dependencies: ["RunnelCore", "RunnelEngine", "RunnelWebSocket"])
library("RunnelTesting", dependencies: ["RunnelCore", "RunnelEngine", "RunnelWebSocket"])
let features: [Target.Dependency] = [
    "RunnelCore", "RunnelMiddleware", "RunnelStreaming", "RunnelDownload", "RunnelSync", "RunnelUpload",
    "RunnelWebSocket",
]
let benchDependencies: [Target.Dependency] = [
    "RunnelCore", "RunnelEngine", "RunnelQuery", "RunnelStreaming", "RunnelWebSocket",
]

/// Declares a program in Samples.
@MainActor func sample(_ name: String, using extras: [Target.Dependency] = [], settings: [SwiftSetting] = []) -> Target
{
    .executableTarget(
        name: name + "Sample", dependencies: ["RunnelKit"] + extras, path: "Samples/" + name, swiftSettings: settings)
}

// `defaultIsolation` would need a newer tools version than the libraries do.
#if compiler(>=6.2)
let mainActorByDefault: [SwiftSetting] = [.unsafeFlags(["-default-isolation", "MainActor"])]
#else
let mainActorByDefault: [SwiftSetting] = []
#endif
let samples: [Target] = [
    sample("Chat"), sample("Feed"), sample("Download"), sample("Upload"), sample("Socket"),
    sample("Todo", using: ["RunnelTesting"]),
    sample("Decorators", using: ["RunnelTesting"], settings: mainActorByDefault),
    sample("RequestTypes", using: ["RunnelTesting"]),
    sample("Builder", using: ["RunnelTesting", "RunnelURLSession"]),
    sample("InjectedClient", using: ["RunnelTesting"]),
]
package.targets += samples
package.targets.append(
    .testTarget(name: "PlatformTests", dependencies: ["RunnelKit", "RunnelTesting", "RunnelURLSession"]))

#if os(Linux)
// A resource would make the module import all of Foundation.
core.exclude = ["PrivacyInfo.xcprivacy"]
// The toolchain's own Foundation needs this libcurl, so it is there without a -dev package.
package.targets.append(.target(name: "CCurl", linkerSettings: [.linkedLibrary(":libcurl.so.4")]))
library("RunnelCurl", dependencies: ["CCurl", "CLinux", "CLoaded", "RunnelCore", "RunnelEngine"])
library("RunnelKit", dependencies: features + ["RunnelCurl"])
library("RunnelBench", dependencies: benchDependencies + ["RunnelCurl"])
package.targets.append(
    .executableTarget(
        name: "RunnelCLI",
        dependencies: [
            "CLinux", "RunnelKit", "RunnelBench", "RunnelDigest", "RunnelQuery", "RunnelTesting",
        ]))
package.products.append(.executable(name: "runnel", targets: ["RunnelCLI"]))

package.targets.append(
    .executableTarget(name: "LibraryBenchmark", dependencies: ["RunnelKit"], path: "Benchmarks/Library"))

package.targets.append(.executableTarget(name: "Soak", dependencies: ["RunnelKit"], path: "Benchmarks/Soak"))
package.targets.append(.executableTarget(name: "SessionBenchmark", path: "Benchmarks/Session"))

// These tests use the libcurl engine and start real servers, so they run on Linux only.
package.targets.append(
    .target(
        name: "TestSupport", dependencies: ["RunnelKit", "RunnelTesting"], path: "Tests/TestSupport"))
let suites: KeyValuePairs<String, [Target.Dependency]> = [
    "RunnelCoreTests": [], "EngineTests": ["RunnelURLSession"], "RunnelStreamingTests": [], "RunnelDownloadTests": [],
    "RunnelMiddlewareTests": [], "RunnelBenchTests": ["RunnelBench"], "RunnelUploadTests": [],
    "RunnelWebSocketTests": ["RunnelURLSession"],
    "RunnelTestingTests": ["RunnelURLSession"], "SampleTests": samples.map { .target(name: $0.name) } + ["RunnelCLI"],
    "RunnelCLITests": ["RunnelCLI"], "RunnelSyncTests": ["RunnelCLI"], "RunnelQueryTests": ["RunnelQuery"],
]
package.targets.append(.testTarget(name: "FuzzTests", dependencies: ["RunnelQuery", "TestSupport"], exclude: ["run"]))
package.targets += suites.map { .testTarget(name: $0.key, dependencies: $0.value + ["TestSupport"]) }
#else
core.resources = [.copy("PrivacyInfo.xcprivacy")]
package.targets.append(
    .target(name: "BackgroundSample", dependencies: ["RunnelURLSession"], path: "Samples/Background"))
library("RunnelKit", dependencies: features + ["RunnelURLSession"])
library("RunnelBench", dependencies: benchDependencies)
#endif
