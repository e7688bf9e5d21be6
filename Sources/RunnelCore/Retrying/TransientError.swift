/// An error of your own that may pass, as when a token or a login could not be made just now.
///
/// Once a feed has been open, it takes such an error for a lost connection. Any other error of yours ends it.
public protocol TransientError: Error {}
