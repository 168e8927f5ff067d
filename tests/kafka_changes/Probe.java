import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;
import org.apache.kafka.connect.source.SourceConnector;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;

/** Two connectors for a real worker. */
public final class Probe {
    /** Task N adds to `started-N` and `written` in its `folder`, and fails while `broken-N` is there. */
    public static final class Sink extends SinkConnector {
        private Map<String, String> settings;

        @Override public void start(Map<String, String> settings) { this.settings = settings; }
        @Override public void stop() { }
        @Override public String version() { return "1"; }
        @Override public ConfigDef config() { return new ConfigDef(); }
        @Override public Class<Writing> taskClass() { return Writing.class; }
        @Override public List<Map<String, String>> taskConfigs(int count) {
            List<Map<String, String>> all = new ArrayList<>();
            for (int id = 0; id < count; id++) {
                all.add(new HashMap<>(settings));
                all.get(id).put("id", String.valueOf(id));
            }
            return all;
        }
    }

    public static final class Writing extends SinkTask {
        private Path folder;
        private String id;

        @Override public void start(Map<String, String> settings) {
            folder = Path.of(settings.get("folder"));
            id = settings.get("id");
            append("started-" + id, "started");
        }
        @Override public void stop() { }
        @Override public String version() { return "1"; }
        @Override public void put(Collection<SinkRecord> records) {
            if (Files.exists(folder.resolve("broken-" + id))) {
                throw new ConnectException("cannot write", new java.net.SocketException("card 4111-1111"));
            }
            records.forEach(record -> append("written", record.kafkaPartition() + ":" + record.kafkaOffset()));
        }

        private void append(String file, String line) {
            try {
                Files.writeString(folder.resolve(file), line + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }
    }

    /** Sends the numbers from its offset up to 10 to its `topic`. It takes no negative offset. */
    public static final class Source extends SourceConnector {
        private Map<String, String> settings;

        @Override public void start(Map<String, String> settings) { this.settings = settings; }
        @Override public void stop() { }
        @Override public String version() { return "1"; }
        @Override public ConfigDef config() { return new ConfigDef(); }
        @Override public Class<Counting> taskClass() { return Counting.class; }
        @Override public List<Map<String, String>> taskConfigs(int count) { return List.of(settings); }
        @Override public boolean alterOffsets(Map<String, String> settings, Map<Map<String, ?>, Map<String, ?>> offsets) {
            for (Map<String, ?> offset : offsets.values()) {
                if (offset != null && ((Number) offset.get("next")).longValue() < 0) {
                    throw new ConnectException("next must not be negative");
                }
            }
            return true;
        }
    }

    public static final class Counting extends SourceTask {
        private Map<String, String> partition;
        private String topic;
        private long next;

        @Override public void start(Map<String, String> settings) {
            topic = settings.get("topic");
            partition = settings.containsKey("own.order") ? new LinkedHashMap<>() : new HashMap<>();
            partition.put("table", "orders");
            partition.put("shard", "a");
            Map<String, Object> offset = context.offsetStorageReader().offset(partition);
            next = offset == null ? 0 : ((Number) offset.get("next")).longValue();
        }
        @Override public void stop() { }
        @Override public String version() { return "1"; }
        @Override public List<SourceRecord> poll() throws InterruptedException {
            if (next >= 10) {
                Thread.sleep(100);
                return null;
            }
            String value = String.valueOf(next++);
            return List.of(new SourceRecord(partition, Map.of("next", next), topic, 0, Schema.STRING_SCHEMA, value));
        }
    }
}
