/// An engine that can say which curl flags equal its configuration.
package protocol CurlDescribable {
    func curlArguments(revealsSecrets: Bool) -> [String]
}
