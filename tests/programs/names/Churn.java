/** Spends about a second in one compiled method. */
public class Churn {
    static long mix(long state) {
        for (int i = 0; i < 10000; i++) {
            state = state * 6364136223846793005L + (state >>> 33);
        }
        return state;
    }

    public static void main(String[] args) {
        long state = 1;
        for (int i = 0; i < 60000; i++) {
            state = mix(state);
        }
        System.err.println("map: /tmp/perf-" + ProcessHandle.current().pid() + ".map " + state);
    }
}
