/* A server with no model, whose true rate and latencies are known: paced_server TTFT_MS TPOT_MS
 *
 * It prints its port on 127.0.0.1. Each completion or chat gets exactly the tokens that it asks for,
 * all SmolLM2's " the", in one write each. It ends when its standard input closes.
 */
#define _GNU_SOURCE
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define MAX_SOCKETS 65536
#define MAX_REQUEST (1 << 20)

/* A stream waits in the line for its first token, and then in the line for each later one. Each
 * line has one delay, so adding at the back keeps it in order of time. */
struct stream {
    struct stream *previous, *next;
    double due;
    char *request;
    int socket, received, sent, wanted, is_chat;
};

static struct stream streams[MAX_SOCKETS], first_line, later_line;
static double ttft, tpot;

static double seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static void leave_line(struct stream *s) {
    if (!s->next) return;
    s->previous->next = s->next;
    s->next->previous = s->previous;
    s->next = NULL;
}

static void join_line(struct stream *line, struct stream *s, double due) {
    s->due = due;
    s->previous = line->previous;
    s->next = line;
    line->previous->next = s;
    line->previous = s;
}

static void hang_up(struct stream *s) {
    leave_line(s);
    close(s->socket);
    s->received = 0;
}

static int say(struct stream *s, const char *text, int length) {
    if (send(s->socket, text, length, MSG_NOSIGNAL) == length) return 1;
    hang_up(s);
    return 0;
}

static void send_token(struct stream *s) {
    static const char *const objects[] = {"text_completion", "chat.completion.chunk"};
    static const char *const contents[] = {"\"text\":\" the\"", "\"delta\":{\"content\":\" the\"}"};
    char events[512], chunk[600];
    int is_last = ++s->sent == s->wanted;
    int length = sprintf(events,
        "data: {\"id\":\"cmpl-0\",\"object\":\"%s\",\"created\":0,\"model\":\"paced\",\"choices\":"
        "[{\"index\":0,%s,\"token_ids\":[260],\"finish_reason\":%s}]}\n\n",
        objects[s->is_chat], contents[s->is_chat], is_last ? "\"length\"" : "null");
    if (is_last)
        length += sprintf(events + length,
            "data: {\"choices\":[],\"usage\":{\"completion_tokens\":%d}}\n\ndata: [DONE]\n\n", s->sent);
    length = sprintf(chunk, "%x\r\n%s\r\n%s", length, events, is_last ? "0\r\n\r\n" : "");
    leave_line(s);
    if (say(s, chunk, length) && !is_last) join_line(&later_line, s, s->due + tpot);
}

static int number_after(const char *text, const char *label) {
    const char *found = strcasestr(text, label);
    return found ? atoi(found + strlen(label)) : 0;
}

static void receive(struct stream *s) {
    static const char models[] =
        "HTTP/1.1 200 OK\r\nContent-Length: 25\r\n\r\n{\"data\":[{\"id\":\"paced\"}]}";
    static const char streaming[] =
        "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";
    int count = recv(s->socket, s->request + s->received, MAX_REQUEST - 1 - s->received, 0);
    if (count <= 0) return hang_up(s);
    s->request[s->received += count] = '\0';
    char *body = strstr(s->request, "\r\n\r\n");
    if (!body || strlen(body) < 4u + number_after(s->request, "content-length:")) return;
    s->received = s->sent = 0;
    if (strncmp(s->request, "POST", 4)) return (void)say(s, models, sizeof models - 1);
    s->is_chat = strstr(body, "\"messages\"") != NULL;
    s->wanted = number_after(body, "\"max_tokens\":") ?: number_after(body, "_completion_tokens\":") ?: 1;
    if (say(s, streaming, sizeof streaming - 1)) join_line(&first_line, s, seconds() + ttft);
}

static void watch(int poller, int socket) {
    epoll_ctl(poller, EPOLL_CTL_ADD, socket, &(struct epoll_event){EPOLLIN, {.fd = socket}});
}

static void admit(int poller, int listener) {
    for (int socket; (socket = accept(listener, NULL, NULL)) >= 0;) {
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        streams[socket].socket = socket;
        streams[socket].request = streams[socket].request ?: malloc(MAX_REQUEST);
        watch(poller, socket);
    }
}

/* Returns whether more is due. It stops early, so that new requests are not kept waiting. */
static int send_due(struct stream *line) {
    for (int count = 0; line->next != line && line->next->due <= seconds(); count++) {
        if (count == 128) return 1;
        send_token(line->next);
    }
    return 0;
}

int main(int argc, char **argv) {
    if (argc != 3) return fputs("usage: paced_server TTFT_MS TPOT_MS\n", stderr), 2;
    ttft = atof(argv[1]) / 1000;
    tpot = atof(argv[2]) / 1000;
    first_line.next = first_line.previous = &first_line;
    later_line.next = later_line.previous = &later_line;
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max < MAX_SOCKETS ? files.rlim_max : MAX_SOCKETS;
    setrlimit(RLIMIT_NOFILE, &files);

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), poller = epoll_create1(0);
    if (bind(listener, (void *)&address, size) || listen(listener, 65535)) return perror("listen"), 1;
    getsockname(listener, (void *)&address, &size);
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    watch(poller, listener);
    watch(poller, STDIN_FILENO);

    for (int is_behind = 0;; is_behind = send_due(&first_line) | send_due(&later_line)) {
        struct epoll_event ready[512];
        for (int i = epoll_wait(poller, ready, 512, is_behind ? 0 : 1) - 1; i >= 0; i--) {
            if (ready[i].data.fd == STDIN_FILENO) return 0;
            if (ready[i].data.fd == listener) admit(poller, listener);
            else receive(&streams[ready[i].data.fd]);
        }
    }
}
