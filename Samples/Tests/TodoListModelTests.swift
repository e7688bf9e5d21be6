import Observation
import RunnelKit
import RunnelTesting
import Testing

@testable import TodoSample

@MainActor
struct TodoListModelTests {
    @Test func loadingUpdatesObservers() async {
        let model = TodoListModel(api: ClosureClient { _ in try .json([Todo(id: 7, title: "Row")]) })
        let changed = Gate()
        withObservationTracking {
            _ = model.todos
        } onChange: {
            changed.open()
        }
        await model.load()
        #expect(model.todos == [Todo(id: 7, title: "Row")] && changed.isOpen && !model.isBusy)
    }

    @Test func failuresBecomeWords() async {
        let api = ClosureClient { request in
            guard request.method == .post else { throw HTTPError.transport(TransportFailure(.offline, "No route.")) }
            return try .json(["message": "Too long."], status: 422)
        }
        let model = TodoListModel(api: api)
        await model.load()
        #expect(model.problem == "You are offline.")
        await model.add("…")
        #expect(model.problem == "Too long." && model.todos.isEmpty)
    }

    @Test func worksAgainstItsServer() async throws {
        let server = try startTodoServer()
        let model = TodoListModel(api: Client(baseURL: server.url))
        await model.add("Tar the hull")
        await model.remove(Todo(id: 1, title: ""))
        await model.load()
        #expect(model.todos == [Todo(id: 2, title: "Tar the hull")] && server.requests.count == 3)
    }
}
