// swift-tools-version: 6.0
import PackageDescription

let kit: Target.Dependency = .product(name: "RunnelKit", package: "Runnel")

let package = Package(
    name: "Benchmarks", dependencies: [.package(name: "Runnel", path: "..")],
    targets: [
        .executableTarget(name: "LibraryBenchmark", dependencies: [kit], path: "Library"),
        .executableTarget(name: "Soak", dependencies: [kit], path: "Soak"),
        .executableTarget(name: "SessionBenchmark", path: "Session"),
    ])
