import RunnelCore

/// A line chart in SVG, with both axes labelled and starting at zero.
struct Chart {
    struct Axis {
        let title: String
        /// By default round numbers that reach past the data.
        var ticks: [(value: Double, label: String)]?
        /// How far those reach at least.
        var reach: Double = 0
        /// A place that is marked with a line.
        var mark: (value: Double, label: String)?
    }

    struct Point {
        let x: Double
        let y: Double
        /// Written beside it.
        var label: String?
        /// Whether the line breaks before it.
        var followsGap: Bool = false
    }

    struct Series {
        let name: String
        let points: [Point]
        var color: String?

        /// The points that are joined by a line.
        var stretches: [[Point]] {
            points.reduce(into: []) { $0.isEmpty || $1.followsGap ? $0.append([$1]) : $0[$0.count - 1].append($1) }
        }
    }

    private static let colors: [String] = ["#2a7ab8", "#d9822b", "#3a9a5c"]
    private static let area: (left: Double, top: Double, width: Double, height: Double) = (70, 30, 750, 190)

    let title: String
    let x: Axis
    let y: Axis
    let series: [Series]

    var html: String {
        let (left, top, width, height) = Self.area
        let points = series.flatMap(\.points)
        let columns = x.ticks ?? Self.ticks(reaching: (points.map(\.x) + [x.reach]).max())
        let rows = y.ticks ?? Self.ticks(reaching: (points.map(\.y) + [y.reach]).max())
        func across(_ value: Double) -> String { (left + width * value / (columns.last?.value ?? 1)).asFigure }
        func down(_ value: Double) -> String { (top + height * (1 - value / (rows.last?.value ?? 1))).asFigure }

        var shapes: [String] = []
        for (value, label) in rows {
            shapes.append("<line x1='\(left)' x2='\(left + width)' y1='\(down(value))' y2='\(down(value))'/>")
            shapes.append("<text x='\(left - 8)' y='\(down(value))' dy='4' text-anchor='end'>\(label)</text>")
        }
        for (value, label) in columns {
            shapes.append("<text x='\(across(value))' y='\(top + height + 18)' text-anchor='middle'>\(label)</text>")
        }
        shapes.append("<text x='\(left + width / 2)' y='\(top + height + 38)' text-anchor='middle'>\(x.title)</text>")
        shapes.append(
            "<text transform='translate(10 \(top + height / 2)) rotate(-90)' text-anchor='middle'>\(y.title)</text>")
        if let (value, label) = x.mark {
            shapes.append(
                "<line class=mark x1='\(across(value))' x2='\(across(value))' y1='\(top)' y2='\(top + height)'/>")
            shapes.append("<text x='\(across(value))' y='\(top + 14)' dx='6'>\(label)</text>")
        }
        for (index, line) in series.enumerated() {
            let color = line.color ?? Self.colors[index % Self.colors.count]
            for stretch in line.stretches {
                let path = stretch.map { "\(across($0.x)),\(down($0.y))" }.joined(separator: " ")
                shapes.append("<polyline points='\(path)' stroke='\(color)'/>")
            }
            for point in line.stretches.flatMap({ stretch in stretch.filter { $0.label != nil || stretch.count == 1 } })
            {
                shapes.append("<circle cx='\(across(point.x))' cy='\(down(point.y))' r='3.5' fill='\(color)'/>")
                shapes.append(
                    "<text x='\(across(point.x))' y='\(down(point.y))' dx='-6' dy='-6' text-anchor='end'>\(point.label ?? "")</text>"
                )
            }
            guard series.count > 1 else { continue }
            let start = left + Double(index) * 130
            shapes.append(
                "<rect x='\(start)' y='7' width='14' height='4' fill='\(color)'/><text x='\(start + 20)' y='13'>\(line.name)</text>"
            )
        }
        return "<h2>\(title)</h2><svg viewBox='0 0 860 270' role='img' aria-label='\(title)'>\(shapes.joined())</svg>"
    }

    /// Up to six steps of 1, 2 or 5 times a power of ten.
    private static func ticks(reaching highest: Double?) -> [(value: Double, label: String)] {
        let highest = highest ?? 0 > 0 ? min(max(highest ?? 0, 0.05), 1e15) : 1
        var step = 0.01
        var factors = [2, 2.5, 2]
        while step * 6 < highest {
            step *= factors[0]
            factors.append(factors.removeFirst())
        }
        let values = (0...Int((highest / step).rounded(.up))).map { Double($0) * step }
        return values.map { ($0, $0.asFigure) }
    }
}
