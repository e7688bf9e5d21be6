/// Finds the word that a user probably meant.
enum Spelling {
    /// Returns `nil` unless one is close: an edit or two away, or longer with the same start.
    static func nearest(to word: String, among candidates: [String]) -> String? {
        let typed: [UInt8] = Array(word.lowercased().utf8.prefix(40))
        // The start of a name counts as close, however much of it is missing.
        func cost(_ candidate: String) -> Int {
            let edits = distance(typed, Array(candidate.utf8))
            return typed.count > 3 && candidate.utf8.starts(with: typed) ? min(edits, 1) : edits
        }
        let limit = typed.drop { $0 == UInt8(ascii: "-") }.count > 6 ? 2 : 1
        return candidates.filter { cost($0) <= limit }.min { cost($0) < cost($1) }
    }

    /// The fewest insertions, deletions, replacements and swaps of neighbours that turn one into the other.
    private static func distance(_ left: [UInt8], _ right: [UInt8]) -> Int {
        var rows: [[Int]] = [Array(0...right.count)]
        for (row, byte) in left.enumerated() {
            var next = [row + 1]
            for (column, other) in right.enumerated() {
                var cost = min(rows[row][column] + (byte == other ? 0 : 1), rows[row][column + 1] + 1, next[column] + 1)
                if row > 0, column > 0, byte == right[column - 1], left[row - 1] == other {
                    cost = min(cost, rows[row - 1][column - 1] + 1)
                }
                next.append(cost)
            }
            rows.append(next)
        }
        return rows[left.count][right.count]
    }
}
