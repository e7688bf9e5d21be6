import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct SignInPageTests {
    private static let form: String = #"<!doctype html><title>Harbour sign-in</title><input type="password">"#
    private static let thanks: String = "<html><title>Thank you</title><input type=text name=password></html>"

    private func client(_ status: HTTPStatus, to location: String, page: String, type: String = "text/html") -> Client {
        StubTransport { request in
            guard request.target.path != "/v1/orders" else {
                return Response(status: status, headers: [.location: location])
            }
            return Response(headers: [.contentType: type], body: Data(page))
        }.client()
    }

    @Test(arguments: [
        form, "<FORM><INPUT name=p\nTYPE = Password></FORM>", "Sign in: <input class='a' type='password'/>",
        "<style>" + String(repeating: "a{}", count: 50_000) + "</style><input type=password>",
    ])
    func aWriteThatEndsAtAPasswordFieldFails(page: String) async throws {
        let api = client(303, to: "/session", page: page)
        #expect(await thrown { try await api.send(.post("/orders")) }?.text.includes("sign-in page") == true)
        #expect(await thrown { try await api.upload(.text("a"), to: "/orders") }?.server != nil)
        #expect(try await api.text("/orders") == page)
    }

    @Test(arguments: [302, 307] as [HTTPStatus])
    func anyPageOfAnotherOriginIsOne(status: HTTPStatus) async {
        let api = client(status, to: "https://portal.test/?state=s3cret", page: Self.thanks)
        let text = await thrown { try await api.send(.post("/orders", body: .text("a"))) }?.text ?? ""
        #expect(text.includes("\"Thank you\"") && text.includes("portal.test") && !text.includes("s3cret"))
    }

    @Test(arguments: [
        (302, "/thanks", thanks, "text/html"), (303, "https://shop.test/", thanks, "text/html"),
        (302, "https://cdn.test/", #"{"note":"<b>"}"#, "text/html"), (307, "https://cdn.test/", "", "text/html"),
        (302, "https://cdn.test/", "OK", "text/html"), (302, "/source", form, "text/plain"),
    ])
    func otherRepliesAreASuccess(code: Int, location: String, page: String, type: String) async throws {
        let api = client(HTTPStatus(code), to: location, page: page, type: type)
        #expect(try await api.data(for: .post("/orders", body: .text("a"))).data.text == page)
    }

    @Test func aCallerThatChecksByItselfOrAllowsItGetsThePage() async throws {
        var api = client(302, to: "/session", page: Self.form)
        let raw = try await api.response(for: .post("/orders"))
        #expect(raw.text == Self.form)
        #expect(await thrown { try raw.validated() }?.text.includes("Harbour sign-in") == true)
        api.options.redirects = .follow
        api.options.redirects?.allowsSignInPage = true
        #expect(try await api.data(for: .post("/orders")).data.text == Self.form)
    }
}
