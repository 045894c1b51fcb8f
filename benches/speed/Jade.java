import jade.core.AID;
import jade.core.Agent;
import jade.core.Profile;
import jade.core.ProfileImpl;
import jade.core.behaviours.Behaviour;
import jade.core.behaviours.CyclicBehaviour;
import jade.core.behaviours.FSMBehaviour;
import jade.core.behaviours.OneShotBehaviour;
import jade.core.behaviours.SimpleBehaviour;
import jade.lang.acl.ACLMessage;
import jade.proto.ContractNetInitiator;
import jade.proto.ContractNetResponder;
import jade.wrapper.AgentContainer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Vector;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * JADE's side of the benchmark: {@code Jade WORK AGENTS SIZE} prints the rate, a second, of the best
 * of several repeats, so that the JIT is warm. With {@code idle}, it also prints the bytes of each agent.
 */
public final class Jade {
    private static final String LOOPBACK = "127.0.0.1";
    private static final long MEASURE_NANOS = 8_000_000_000L;
    private static final Semaphore DONE = new Semaphore(0);
    private static final List<Agent> LIVING = new ArrayList<>();
    private static AgentContainer container;
    private static int named;

    public static void main(String[] arguments) throws Exception {
        // JADE's own threads would keep the process alive.
        Thread.currentThread().setUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        Profile profile = onLoopback();
        if (arguments[0].equals("far")) {
            serveAsFarContainer(profile, arguments);
            return;
        }
        container = jade.core.Runtime.instance().createMainContainer(profile);
        int agents = Integer.parseInt(arguments[1]);
        int size = Integer.parseInt(arguments[2]);
        switch (arguments[0]) {
            case "pairs" -> best(2.0 * agents * size, () -> pairs(agents, size));
            case "apart" -> pairsApart(profile.getParameter(Profile.MAIN_PORT, null), agents, size);
            case "ring" -> best((double) agents * size, () -> ring(agents, size));
            case "tender" -> best(size, () -> tender(agents, size));
            case "cycle" -> best(size, () -> cycle(size));
            case "runs" -> best(size, () -> testRuns(size));
            case "idle" -> idle(agents);
            default -> seconds(() -> spawn(agent -> DONE.release()), 1);
        }
        Runtime.getRuntime().halt(0);
    }

    private static Profile onLoopback() throws IOException {
        Profile profile = new ProfileImpl(true);
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getByName(LOOPBACK))) {
            List.of(Profile.MAIN_PORT, Profile.LOCAL_PORT).forEach(key -> profile.setParameter(key, "" + free.getLocalPort()));
        }
        List.of(Profile.MAIN_HOST, Profile.LOCAL_HOST).forEach(key -> profile.setParameter(key, LOOPBACK));
        // Without the second of these, JADE listens on every interface.
        List.of("nomtp", "jade_imtp_leap_JICP_JICPServer_acceptlocalhostonly").forEach(key -> profile.setParameter(key, "true"));
        profile.setParameter(Profile.DETECT_MAIN, "false");
        return profile;
    }

    /** Sets a workload up, and gives the seconds that it then took. */
    private interface Work {
        double run() throws Exception;
    }

    private static void best(double count, Work work) throws Exception {
        double least = Double.MAX_VALUE;
        for (long began = System.nanoTime(); least == Double.MAX_VALUE || System.nanoTime() - began < MEASURE_NANOS; ) {
            try {
                least = Math.min(least, work.run());
            } catch (TimeoutException stalled) {
                // Now and then a JADE agent sleeps on though its work is not done. Such a repeat does not count.
                DONE.drainPermits();
            }
            LIVING.forEach(Agent::doDelete);
            LIVING.clear();
        }
        System.out.println(count / least);
    }

    private static double seconds(Runnable begin, int endings) throws InterruptedException, TimeoutException {
        long began = System.nanoTime();
        begin.run();
        if (!DONE.tryAcquire(endings, 30, TimeUnit.SECONDS)) {
            throw new TimeoutException("the agents did not finish in 30 seconds");
        }
        return (System.nanoTime() - began) / 1e9;
    }

    private static AID spawn(Consumer<Agent> setUp) {
        Agent agent = new Agent() {
            @Override
            protected void setup() {
                setUp.accept(this);
            }
        };
        try {
            container.acceptNewAgent("a" + named++, agent).start();
        } catch (jade.wrapper.StaleProxyException error) {
            throw new IllegalStateException(error);
        }
        LIVING.add(agent);
        return agent.getAID();
    }

    private static Behaviour listening(BiConsumer<Agent, ACLMessage> handler) {
        return new CyclicBehaviour() {
            @Override
            public void action() {
                ACLMessage message = myAgent.receive();
                if (message == null) {
                    block();
                } else {
                    handler.accept(myAgent, message);
                }
            }
        };
    }

    private static void send(Agent from, AID to, int number) {
        ACLMessage message = new ACLMessage(ACLMessage.INFORM);
        message.addReceiver(to);
        message.setContent(Integer.toString(number));
        from.send(message);
    }

    private static int number(ACLMessage message) {
        return Integer.parseInt(message.getContent());
    }

    private static void passOn(Agent agent, ACLMessage message, AID to, int last) {
        if (number(message) < last) {
            send(agent, to, number(message) + 1);
        } else {
            DONE.release();
        }
    }

    private static double pairs(int pairs, int rounds) throws Exception {
        for (int agents = 0; agents < 2 * pairs; agents++) {
            spawn(me -> me.addBehaviour(listening((agent, ball) -> passOn(agent, ball, ball.getSender(), 2 * rounds))));
        }
        return seconds(() -> {
            for (int pair = 0; pair < pairs; pair++) {
                send(LIVING.get(2 * pair), LIVING.get(2 * pair + 1).getAID(), 1);
            }
        }, pairs);
    }

    /** The second agent of each pair is in a container in another process. */
    private static void pairsApart(String mainPort, int pairs, int rounds) throws Exception {
        String java = ProcessHandle.current().info().command().orElseThrow();
        Process far = new ProcessBuilder(java, "-cp", System.getProperty("java.class.path"), "Jade", "far", "" + pairs, mainPort)
                .redirectError(ProcessBuilder.Redirect.DISCARD).start();
        String[] names = far.inputReader().readLine().split(" ");
        best(2.0 * pairs * rounds, () -> {
            for (int pair = 0; pair < pairs; pair++) {
                spawn(me -> me.addBehaviour(listening((agent, ball) -> passOn(agent, ball, ball.getSender(), 2 * rounds))));
            }
            return seconds(() -> {
                for (int pair = 0; pair < pairs; pair++) {
                    send(LIVING.get(pair), new AID(names[pair], AID.ISGUID), 1);
                }
            }, pairs);
        });
        far.destroyForcibly().waitFor();
    }

    /** Prints the names of its agents, which return every ball. */
    private static void serveAsFarContainer(Profile profile, String[] arguments) {
        profile.setParameter(Profile.MAIN, "false");
        profile.setParameter(Profile.MAIN_PORT, arguments[2]);
        container = jade.core.Runtime.instance().createAgentContainer(profile);
        named = Integer.MIN_VALUE;
        List<String> names = new ArrayList<>();
        while (names.size() < Integer.parseInt(arguments[1])) {
            names.add(spawn(me -> me.addBehaviour(listening((agent, ball) -> send(agent, ball.getSender(), number(ball) + 1)))).getName());
        }
        System.out.println(String.join(" ", names));
    }

    private static double ring(int agents, int laps) throws Exception {
        AID[] ring = new AID[agents];
        for (int at = 0; at < agents; at++) {
            int next = (at + 1) % agents;
            ring[at] = spawn(me -> me.addBehaviour(listening((agent, token) -> passOn(agent, token, ring[next], agents * laps))));
        }
        return seconds(() -> send(LIVING.get(0), ring[1], 1), 1);
    }

    private static double tender(int bidders, int rounds) throws Exception {
        List<AID> all = new ArrayList<>();
        for (int at = 0; at < bidders; at++) {
            int price = at;
            all.add(spawn(me -> me.addBehaviour(bidder(me, price))));
        }
        return seconds(() -> spawn(me -> me.addBehaviour(call(me, all, rounds))), 1);
    }

    private static ACLMessage answer(ACLMessage message, int performative, int number) {
        ACLMessage reply = message.createReply();
        reply.setPerformative(performative);
        reply.setContent(Integer.toString(number));
        return reply;
    }

    private static Behaviour bidder(Agent me, int price) {
        return new ContractNetResponder(me, ContractNetResponder.createMessageTemplate("fipa-contract-net")) {
            @Override
            protected ACLMessage handleCfp(ACLMessage cfp) {
                return answer(cfp, ACLMessage.PROPOSE, price);
            }

            @Override
            protected ACLMessage handleAcceptProposal(ACLMessage cfp, ACLMessage bid, ACLMessage accept) {
                return answer(accept, ACLMessage.INFORM, price);
            }
        };
    }

    private static Behaviour call(Agent me, List<AID> bidders, int roundsLeft) {
        ACLMessage cfp = new ACLMessage(ACLMessage.CFP);
        cfp.setProtocol("fipa-contract-net");
        bidders.forEach(cfp::addReceiver);
        return new ContractNetInitiator(me, cfp) {
            @Override
            @SuppressWarnings({"rawtypes", "unchecked"})
            protected void handleAllResponses(Vector responses, Vector verdicts) {
                List<ACLMessage> bids = responses;
                int lowest = bids.stream().mapToInt(Jade::number).min().orElseThrow();
                for (ACLMessage bid : bids) {
                    verdicts.add(answer(bid, number(bid) == lowest ? ACLMessage.ACCEPT_PROPOSAL : ACLMessage.REJECT_PROPOSAL, 0));
                }
            }

            @Override
            public int onEnd() {
                if (roundsLeft > 1) {
                    me.addBehaviour(call(me, bidders, roundsLeft - 1));
                } else {
                    DONE.release();
                }
                return 0;
            }
        };
    }

    private static Behaviour once(Runnable action) {
        return new OneShotBehaviour() {
            @Override
            public void action() {
                action.run();
            }
        };
    }

    private static double cycle(int transitions) throws Exception {
        int[] taken = {0};
        FSMBehaviour fsm = new FSMBehaviour();
        fsm.registerLastState(once(DONE::release), "end");
        for (int at = 0; at < 4; at++) {
            Behaviour state = new OneShotBehaviour() {
                @Override
                public void action() {
                    taken[0]++;
                }

                @Override
                public int onEnd() {
                    return taken[0] < transitions ? 0 : 1;
                }
            };
            if (at == 0) {
                fsm.registerFirstState(state, "s0");
            } else {
                fsm.registerState(state, "s" + at);
            }
            fsm.registerTransition("s" + at, "s" + (at + 1) % 4, 0);
            fsm.registerTransition("s" + at, "end", 1);
        }
        return seconds(() -> spawn(me -> me.addBehaviour(fsm)), 1);
    }

    /** Each run is a fresh agent of five states, which the tester tells one value for each of four decisions. */
    private static double testRuns(int runs) throws Exception {
        spawn(me -> { });
        Agent tester = LIVING.get(0);
        double total = 0;
        for (int run = 0; run < runs; run++) {
            total += seconds(() -> {
                AID subject = spawn(me -> me.addBehaviour(fiveStates(me)));
                for (int told = 0; told < 4; told++) {
                    send(tester, subject, told);
                }
            }, 1);
            LIVING.remove(1);
        }
        return total;
    }

    private static Behaviour fiveStates(Agent me) {
        FSMBehaviour fsm = new FSMBehaviour();
        for (int at = 0; at < 4; at++) {
            Behaviour state = new SimpleBehaviour() {
                private boolean told;

                @Override
                public void action() {
                    told = me.receive() != null;
                    if (!told) {
                        block();
                    }
                }

                @Override
                public boolean done() {
                    return told;
                }
            };
            if (at == 0) {
                fsm.registerFirstState(state, "s0");
            } else {
                fsm.registerState(state, "s" + at);
            }
            fsm.registerDefaultTransition("s" + at, "s" + (at + 1));
        }
        fsm.registerLastState(once(() -> {
            me.doDelete();
            DONE.release();
        }), "s4");
        return fsm;
    }

    private static void idle(int agents) throws Exception {
        long before = residentBytes();
        double seconds = seconds(() -> {
            for (int at = 0; at < agents; at++) {
                spawn(me -> {
                    me.addBehaviour(listening((agent, message) -> { }));
                    DONE.release();
                });
            }
        }, agents);
        System.out.println(agents / seconds + " " + (residentBytes() - before) / agents);
    }

    private static long residentBytes() throws IOException {
        System.gc();
        String pages = Files.readString(Path.of("/proc/self/statm")).split(" ")[1];
        return Long.parseLong(pages) * 4096;
    }
}
