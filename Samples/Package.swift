// swift-tools-version: 6.0
import PackageDescription

func runnel(_ products: String...) -> [Target.Dependency] { products.map { .product(name: $0, package: "Runnel") } }

func sample(_ name: String, using extras: [Target.Dependency] = [], settings: [SwiftSetting] = []) -> Target {
    .executableTarget(
        name: name + "Sample", dependencies: runnel("RunnelKit") + extras, path: name, swiftSettings: settings)
}

// `defaultIsolation` would need a newer tools version.
#if compiler(>=6.2)
let mainActorByDefault: [SwiftSetting] = [.unsafeFlags(["-default-isolation", "MainActor"])]
#else
let mainActorByDefault: [SwiftSetting] = []
#endif

let testing: [Target.Dependency] = runnel("RunnelTesting")
let samples: [Target] = [
    sample("Chat"), sample("Feed"), sample("Download"), sample("Upload"), sample("Socket"),
    sample("Todo", using: testing),
    sample("Decorators", using: testing, settings: mainActorByDefault),
    sample("RequestTypes", using: testing),
    sample("Builder", using: testing + runnel("RunnelURLSession")),
    sample("InjectedClient", using: testing),
]

let package = Package(
    name: "Samples", platforms: [.macOS(.v14), .iOS(.v17)], dependencies: [.package(name: "Runnel", path: "..")],
    targets: samples)

#if os(Linux)
package.targets.append(
    .testTarget(
        name: "SampleTests", dependencies: samples.map { .target(name: $0.name) } + runnel("runnel"), path: "Tests"))
#else
package.targets.append(.target(name: "BackgroundSample", dependencies: runnel("RunnelURLSession"), path: "Background"))
#endif
