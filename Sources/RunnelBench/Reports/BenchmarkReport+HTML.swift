import RunnelCore

extension BenchmarkReport {
    /// A page with the figures and their plots, which needs no other file and runs no script.
    public func html(title: String) -> String {
        let heading: String = Plot.escape(title)
        let figures: String = totals.map { "<div><b>\($0.value)</b>\($0.name)</div>" }.joined()
        let rows: [String] = distributions.map { name, histogram in
            "<tr><th>\(name)" + Self.marks.map { "<td>\(histogram.percentile($0.percent).asText)" }.joined()
        }
        let failure: String = firstError.map { "<p class=bad>The first error: \(Plot.escape("\($0)"))</p>" } ?? ""
        return """
            <!doctype html>
            <html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
            <title>\(heading)</title>
            <style>
            :root { color-scheme: light dark; font: 15px system-ui, sans-serif }
            body { max-width: 860px; margin: 2em auto; padding: 0 1em }
            h1 { font-size: 1.3em; overflow-wrap: anywhere } h2 { font-size: 1em; margin: 1.8em 0 .3em }
            section { display: flex; flex-wrap: wrap; gap: 1em 2.5em } b { display: block; font-size: 1.2em }
            table { margin-top: 1.5em; border-collapse: collapse } td, th { padding: .2em 2em .2em 0; text-align: left }
            svg { width: 100% } text { fill: currentColor; font-size: 12px } line { stroke: #8884 } rect { fill: #2a7ab8 }
            .bad { color: #c33 }
            </style>
            <h1>\(heading)</h1>
            <section>\(figures)</section>\(failure)
            <table><tr><th>\(Self.marks.map { "<th>\($0.name)" }.joined())\(rows.joined())</table>
            \(([throughput] + distributions.map(Self.distribution)).map(\.svg).joined(separator: "\n"))
            </html>

            """
    }

    private var throughput: Plot {
        let isInBytes: Bool = kind == .download || kind == .upload
        // The last stretch is left out unless it is whole, or the rate would seem to drop.
        let count: Int = max(1, min(Int(elapsed / sampleLength), 200))
        let bars: [(label: String, value: Double)] = (0..<count).map { index in
            let sample: Sample = samples.dropFirst(index).first ?? Sample()
            let amount: Double =
                isInBytes ? Double(sample.bytes) : Double(kind == .sse ? sample.events : sample.completed)
            return ((sampleLength * index).asText, max(0, amount) / max(min(sampleLength, elapsed).inSeconds, 1e-9))
        }
        let unit: String = isInBytes ? "Bytes" : kind == .sse ? "Events" : "Operations"
        return Plot(title: "\(unit) a second, over the run", bars: bars) { isInBytes ? Int64($0).asSize : $0.asFigure }
    }

    private static func distribution(_ entry: (name: String, histogram: Histogram)) -> Plot {
        Plot(
            title: "Count by \(entry.name), on a log scale of time",
            bars: entry.histogram.bands(limit: 60).map { ($0.start.asText, Double($0.count)) }
        ) { $0.asFigure }
    }
}

/// A bar chart.
private struct Plot {
    let title: String
    let bars: [(label: String, value: Double)]
    let format: (Double) -> String

    var svg: String {
        let (left, width, top, height): (Double, Double, Double, Double) = (80, 750, 10, 160)
        let tallest: Double = max(bars.map(\.value).max() ?? 0, 1)
        let step: Double = width / Double(max(bars.count, 1))
        let grid: [String] = [0, 0.5, 1].map { (share: Double) in
            let y: Double = top + height * (1 - share)
            return
                "<line x1='\(left)' x2='\(left + width)' y1='\(y)' y2='\(y)'/><text x='\(left - 8)' y='\(y + 4)' text-anchor='end'>\(format(tallest * share))</text>"
        }
        let shapes: [String] = bars.enumerated().map { index, bar in
            // A lone slow operation must still show.
            let (x, size): (Double, Double) = (
                left + step * Double(index), bar.value > 0 ? max(1.5, height * bar.value / tallest) : 0
            )
            let label: String =
                index % ((bars.count + 7) / 8) == 0
                ? "<text x='\(x.asFigure)' y='\(top + height + 18)'>\(bar.label)</text>" : ""
            return
                "<rect x='\(x.asFigure)' y='\((top + height - size).asFigure)' width='\((step * 0.88).asFigure)' height='\(size.asFigure)'>"
                + "<title>\(bar.label): \(format(bar.value))</title></rect>" + label
        }
        return
            "<h2>\(title)</h2><svg viewBox='0 0 860 195' role='img' aria-label='\(title)'>\((grid + shapes).joined())</svg>"
    }

    static func escape(_ text: String) -> String {
        text.unicodeScalars.map { "&<>\"'".unicodeScalars.contains($0) ? "&#\($0.value);" : String($0) }.joined()
    }
}
