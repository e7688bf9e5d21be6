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

// These tests use the libcurl engine and start real servers, so they run on Linux only.
package.targets.append(
    .target(
        name: "TestSupport", dependencies: ["RunnelKit", "RunnelTesting"], path: "Tests/TestSupport"))
let suites: KeyValuePairs<String, [Target.Dependency]> = [
    "RunnelCoreTests": [], "EngineTests": ["RunnelURLSession"], "RunnelStreamingTests": [], "RunnelDownloadTests": [],
    "RunnelMiddlewareTests": [], "RunnelBenchTests": ["RunnelBench"], "RunnelUploadTests": [],
    "RunnelWebSocketTests": ["RunnelURLSession"],
    "RunnelTestingTests": ["RunnelURLSession"],
    "RunnelCLITests": ["RunnelCLI"], "RunnelSyncTests": ["RunnelCLI"], "RunnelQueryTests": ["RunnelQuery"],
]
package.targets.append(.testTarget(name: "FuzzTests", dependencies: ["RunnelBench", "TestSupport"], exclude: ["run"]))
package.targets += suites.map { .testTarget(name: $0.key, dependencies: $0.value + ["TestSupport"]) }
#else
core.resources = [.copy("PrivacyInfo.xcprivacy")]
library("RunnelKit", dependencies: features + ["RunnelURLSession"])
library("RunnelBench", dependencies: benchDependencies)
#endif
