import java.io.*;
import java.net.*;
import java.nio.file.*;
import java.util.*;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.*;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.spark.sql.*;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.tree.*;
import org.apache.zookeeper.*;
import org.apache.zookeeper.server.*;

/**
 * Runs a real program, and writes each message after its label. That is its format string; or the string constants that
 * it is joined from; or, where a line logs text that was made elsewhere, "@" and that line.
 */
public class LabelledLogs {
    static PrintWriter out;
    static Map<Class<?>, Map<Integer, String>> constants = new HashMap<>();

    static Map<Integer, String> constantsByLine(Class<?> type) {
        var code = new ClassNode();
        try (var bytes = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
            if (bytes != null) new ClassReader(bytes).accept(code, 0);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        var found = new HashMap<Integer, String>();
        for (var method : code.methods) {
            int line = 0;
            for (var step : method.instructions) {
                if (step instanceof LineNumberNode start) line = start.line;
                var value = step instanceof LdcInsnNode load ? load.cst
                    : step instanceof InvokeDynamicInsnNode call && call.bsmArgs.length > 0 ? call.bsmArgs[0] : null;
                if (value instanceof String text) found.merge(line, text.replaceAll("\\s", " "), (a, b) -> a + "|" + b);
            }
        }
        return found;
    }

    /** A statement is taken to go on for as long as its lines have constants. */
    static String labelAt(StackWalker.StackFrame frame) {
        var lines = constants.computeIfAbsent(frame.getDeclaringClass(), LabelledLogs::constantsByLine);
        String label = lines.getOrDefault(frame.getLineNumber(), "");
        for (int line = frame.getLineNumber() + 1; lines.containsKey(line); line++) label += "|" + lines.get(line);
        return label.matches(".*[a-z]{2}.*") ? label : "@" + frame.getClassName() + ":" + frame.getLineNumber();
    }

    static synchronized void write(String format, String message) {
        String site = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).walk(frames -> frames
            .filter(frame -> !frame.getClassName().matches("LabelledLogs.*|.*(logging|slf4j|juli|Logging|Logger).*")
                && !frame.getMethodName().matches("log|.*(log(Trace|Debug|Info|Warning|Error|With)|LogContext).*"))
            .findFirst().map(LabelledLogs::labelAt).orElse("@"));
        String label = format != null && format.contains("{}") && format.matches("(?s).*[a-z].*") ? format : site;
        out.println(label.lines().findFirst().orElse("").replace('\t', ' ') + "\t" + message.lines().findFirst().orElse(""));
    }

    static void listenToLog4j(Level level) {
        var appender = new AbstractAppender("labels", null, null, true, null) {
            public void append(LogEvent event) {
                var message = event.getMessage();
                write(message.getParameters() == null ? null : message.getFormat(), message.getFormattedMessage());
            }
        };
        appender.start();
        var context = LoggerContext.getContext(false);
        var root = context.getConfiguration().getRootLogger();
        root.getAppenders().keySet().forEach(root::removeAppender);
        root.addAppender(appender, null, null);
        root.setLevel(level);
        context.updateLoggers();
    }

    static void spark() {
        listenToLog4j(Level.INFO);
        var spark = SparkSession.builder().master("local[2]").config("spark.ui.enabled", false)
            .config("spark.driver.host", "127.0.0.1").config("spark.sql.shuffle.partitions", 8).getOrCreate();
        for (int round = 0; round < 4; round++) {
            var numbers = spark.range(0, 5000, 1, 6).selectExpr("id", "id % " + (round + 3) + " as part").cache();
            numbers.groupBy("part").count().join(numbers, "part").write().json("out" + round);
            spark.read().json("out" + round).orderBy("id").collectAsList();
        }
        spark.stop();
    }

    static void hive() {
        listenToLog4j(Level.INFO);
        org.apache.logging.log4j.core.config.Configurator.setLevel("org.apache.spark", Level.OFF);
        var spark = SparkSession.builder().master("local[2]").config("spark.ui.enabled", false)
            .config("spark.driver.host", "127.0.0.1").enableHiveSupport().getOrCreate();
        for (var table : List.of("orders", "customers", "stock", "zebra", "visits_2026", "refunds")) {
            spark.sql("create table " + table + " (id bigint) partitioned by (part int) stored as textfile");
            for (int part = 0; part < 2; part++) spark.sql("insert into " + table + " partition (part=" + part + ") values (1)");
            spark.sql("select * from " + table).collectAsList();
            spark.sql("drop table " + table);
        }
        spark.stop();
    }

    static void hadoop() throws Exception {
        listenToLog4j(Level.INFO);
        var input = Files.createDirectories(Path.of("in"));
        for (int part = 0; part < 5; part++) Files.writeString(input.resolve("part" + part), "a b c d\n".repeat(500 << part));
        for (int round = 0; round < 4; round++) {
            var job = org.apache.hadoop.mapreduce.Job.getInstance();
            job.getConfiguration().set("hadoop.tmp.dir", Path.of("tmp").toAbsolutePath().toString());
            job.getConfiguration().setInt("mapreduce.task.io.sort.mb", 1);
            job.setNumReduceTasks(round + 1);
            org.apache.hadoop.mapreduce.lib.input.FileInputFormat.addInputPaths(job, "in");
            org.apache.hadoop.mapreduce.lib.output.FileOutputFormat.setOutputPath(job, new org.apache.hadoop.fs.Path("out" + round));
            job.waitForCompletion(true);
        }
    }

    static void zookeeper() throws Exception {
        listenToLog4j(Level.DEBUG);
        var factory = ServerCnxnFactory.createFactory(new InetSocketAddress("127.0.0.1", 0), 50);
        factory.startup(new ZooKeeperServer(new File("data"), new File("data"), 2000));
        for (int round = 0; round < 30; round++) {
            try (var client = new ZooKeeper("127.0.0.1:" + factory.getLocalPort(), 9000, event -> {})) {
                var path = client.create("/job", new byte[round], ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.EPHEMERAL_SEQUENTIAL);
                client.getData(path, true, null);
                client.setData(path, new byte[1], -1);
                client.getChildren("/", false);
            }
        }
        factory.shutdown();
    }

    static void tomcat() throws Exception {
        java.util.logging.LogManager.getLogManager().reset();
        var root = java.util.logging.Logger.getLogger("org.apache");
        root.setLevel(java.util.logging.Level.FINE);
        root.addHandler(new java.util.logging.StreamHandler() {
            public void publish(java.util.logging.LogRecord record) { write(null, record.getMessage()); }
        });
        Files.writeString(Files.createDirectories(Path.of("site")).resolve("index.html"), "hello");
        var tomcat = new org.apache.catalina.startup.Tomcat();
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        for (var name : List.of("/shop", "/blog", "/help")) tomcat.addWebapp(name, new File("site").getAbsolutePath());
        tomcat.start();
        var targets = List.of("/shop/", "/blog/index.html", "/help/none", "/shop/a{b", "/blog/?a=%zz", "/shop/%2e%2e/x");
        for (int round = 0; round < 120; round++) {
            try (var socket = new Socket("127.0.0.1", tomcat.getConnector().getLocalPort())) {
                socket.getOutputStream().write(("GET " + targets.get(round % 6) + " HTTP/1.0\r\n\r\n").getBytes());
                socket.getInputStream().readAllBytes();
            }
        }
        tomcat.stop();
    }

    public static void main(String[] arguments) throws Exception {
        out = new PrintWriter(arguments[1], "UTF-8");
        LabelledLogs.class.getDeclaredMethod(arguments[0]).invoke(null);
        synchronized (LabelledLogs.class) { out.close(); }
        System.exit(0);
    }
}
