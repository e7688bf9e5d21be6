/// A report as one HTML file, which loads nothing and runs no script.
enum Page {
    /// `body` is HTML already.
    static func html(title: String, body: [String]) -> String {
        """
        <!doctype html>
        <html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
        <title>\(escape(title))</title>
        <style>
        :root { color-scheme: light dark; font: 15px system-ui, sans-serif }
        body { max-width: 860px; margin: 2em auto; padding: 0 1em }
        h1 { font-size: 1.3em; overflow-wrap: anywhere } h2 { font-size: 1em; margin: 1.8em 0 .3em }
        section { display: flex; flex-wrap: wrap; gap: 1em 2.5em; margin-top: 1em } b { display: block; font-size: 1.2em }
        table { display: block; overflow-x: auto; margin-top: 1.5em; border-collapse: collapse; font-size: .85em }
        td, th { padding: .2em .9em .2em 0; text-align: left; vertical-align: bottom } td { white-space: nowrap }
        summary { margin-top: 1em; cursor: pointer }
        svg { width: 100% } text { fill: currentColor; font-size: 12px } line { stroke: #8884 }
        polyline { fill: none; stroke-width: 2; stroke-linejoin: round } .bad { color: #c33 }
        .mark { stroke: #888; stroke-dasharray: 4 }
        </style>
        <h1>\(escape(title))</h1>
        \(body.joined(separator: "\n"))
        </html>

        """
    }

    /// The first row is the headings.
    static func table(_ rows: [[String]]) -> String {
        let lines = rows.enumerated().map { index, row in
            "<tr>" + row.map { (index == 0 ? "<th>" : "<td>") + escape($0) }.joined()
        }
        return "<table>\(lines.joined())</table>"
    }

    static func escape(_ text: String) -> String {
        text.unicodeScalars.map { "&<>\"'".unicodeScalars.contains($0) ? "&#\($0.value);" : String($0) }.joined()
    }
}
