// Makes a halo's inbox, tells its peers where their values go, and puts its tables on the device.
#include <numeric>

#include "core/integers.hpp"
#include "exchange/halo.hpp"

namespace gsnccl {

class KernelHalo::Builder {
 public:
  Builder(KernelHalo& halo, const Plan& plan, std::vector<HaloLane> lanes)
      : halo_(halo),
        gpu_(*halo.comm_.gpu()),
        lists_(plan.schedule().lists),
        lanes_(std::move(lanes)),
        tables_(lists_, plan.schedule().box.get()) {
    halo.view_.is_box = plan.schedule().box != nullptr;
    sort_peers(plan);
    make_inbox();
  }

  bool forwards() const { return parcel_entries_ > 0; }

  // Maps the driven peers' inboxes, and learns which of their cells our entries go to.
  void meet_peers(Setup& setup) {
    if (driven_.empty()) return;
    const std::vector<std::shared_ptr<char>> blocks =
        direct_->share(setup, halo_.serial_, driven_, block_);
    std::vector<Words> outgoing;
    setup.attempt([&] {
      for (size_t p = 0; p < driven_.size(); ++p) {
        Words& words = outgoing.emplace_back();
        append(words, Directions{header_offset(p), inbox_offset(), pitch_});
        for (const uint32_t ghost : lists_.at(driven_[p]).receive)
          words.push_back(tables_.cell_of(ghost));
      }
    });
    const std::vector<Words> incoming = setup.exchange(driven_, std::move(outgoing), driven_);
    setup.attempt([&] {
      for (size_t p = 0; p < driven_.size(); ++p) {
        const auto directions = read_as<Directions>(incoming[p].data());
        char* theirs = blocks[p].get();
        halo_.memory_.push_back(blocks[p]);
        peers_.push_back({words_at(block_->data + header_offset(p)),
                          words_at(theirs + directions.header), driven_[p]});
        const uint64_t* cell = incoming[p].data() + kWordsIn<Directions>;
        for (const uint32_t entry : lists_.at(driven_[p]).send) {
          gives_.push_back({entry, static_cast<uint32_t>(*cell++),
                            static_cast<uint32_t>(directions.pitch),
                            words_at(theirs + directions.inbox)});
        }
      }
    });
  }

  // Returns the lists of the exchange that forwards.
  Lists finish() {
    sources_.resize(pitch_ - inbox::mark_words(pitch_));
    Lists forwarded;
    for (const auto& [rank, list] : lists_) {
      const auto peer = std::ranges::find(driven_, rank);
      const int32_t from = peer != driven_.end() ? static_cast<int32_t>(peer - driven_.begin())
                                                 : inbox::Source::kEarlierKernel;
      for (const uint32_t ghost : list.receive) {
        sources_[takes_.emplace_back(own(ghost, tables_.cell_of(ghost))).cell] = {ghost, rank,
                                                                                  from};
      }
      if (rank == gpu_.messenger().rank()) {
        for (size_t k = 0; k < list.send.size(); ++k)
          gives_.push_back(own(list.send[k], tables_.cell_of(list.receive[k])));
      } else if (peer == driven_.end()) {
        forwarded[rank] = forward(list);
      }
    }
    if (forwards()) make_parcels();
    tables_.add_gives(gives_);
    make_view();
    return forwarded;
  }

  int64_t parcel_entries() const { return parcel_entries_; }

 private:
  // Offsets in a rank's block, for one peer. The cells of that peer's values follow.
  struct Directions {
    int64_t header, inbox, pitch;
  };

  static uint64_t* words_at(char* address) { return reinterpret_cast<uint64_t*>(address); }
  static int64_t header_offset(size_t peer) { return static_cast<int64_t>(peer) * kHeaderBytes; }

  int64_t inbox_offset() const {
    return header_offset(driven_.size()) + inbox::mark_words(pitch_) * int64_t{sizeof(uint64_t)};
  }

  uint64_t* own_inbox() const { return words_at(block_->data + inbox_offset()); }
  Move own(uint32_t entry, uint32_t cell) const { return {entry, cell, pitch_, own_inbox()}; }

  // A kernel that waits can hold up other ranks of its process, as they load a kernel or free
  // memory. Only an ordinary exchange knows how to avoid that.
  void sort_peers(const Plan& plan) {
    cells_ = tables_.ghost_cells();
    for (int peer = 0; const int rank : plan.schedule().peers) {
      const bool is_direct = plan.peer_info(peer++).transport == GSNCCL_TRANSPORT_DIRECT;
      Account& account = gpu_.messenger().ledger().account(rank);
      if (is_direct && !account.nearness.same_process) {
        direct_ = halo_.comm_.transports().link(rank, true).transport;
        driven_.push_back(rank);
        halo_.driven_.accounts.push_back(&account);
      } else {
        const PeerLists& list = lists_.at(rank);
        cells_ += std::ssize(list.send);
        parcel_entries_ += std::ssize(list.send) + std::ssize(list.receive);
      }
    }
  }

  void make_inbox() {
    constexpr int64_t kMostBytes = int64_t{1} << 33;  // kernels count its words in 32 bits
    const auto pitch = static_cast<int64_t>(inbox::pitch_for(cells_));
    const int64_t bytes = inbox::kRounds * std::ssize(lanes_) * pitch * int64_t{sizeof(uint64_t)};
    require(bytes < kMostBytes, "the halo has ", std::ssize(lanes_), " lanes of ", cells_,
            " cells, which need ", bytes, " bytes: the limit is ", kMostBytes);
    pitch_ = static_cast<uint32_t>(pitch);
    block_ = gpu_.buffers().allocate(header_offset(driven_.size()) + bytes);
    halo_.memory_.push_back(block_);
    fill_and_wait(block_->data, kEmptyByte, block_->bytes);
  }

  // Gives each of a peer's values an entry in the parcels, and each outgoing one a spare cell.
  PeerLists forward(const PeerLists& list) {
    PeerLists parcels;
    const auto next = [&] { return static_cast<uint32_t>(departures_.size() + arrivals_.size()); };
    for (const uint32_t entry : list.send) {
      const auto cell = static_cast<uint32_t>(tables_.ghost_cells() + departures_.size());
      sources_[cell] = {entry, gpu_.messenger().rank(), inbox::Source::kOutgoing};
      gives_.push_back(own(entry, cell));
      takes_.push_back(own(inbox::kNone, cell));
      departures_.push_back(own(parcels.send.emplace_back(next()), cell));
    }
    for (const uint32_t ghost : list.receive)
      arrivals_.push_back(own(parcels.receive.emplace_back(next()), tables_.cell_of(ghost)));
    return parcels;
  }

  // One field for the lanes of 8 bytes, and one for the others.
  void make_parcels() {
    halo_.parcel_lanes_ = lanes_;
    for (const uint32_t bytes : {8, 4}) {
      const auto belongs = [&](const HaloLane& lane) {
        return (lane.log_size == 3) == (bytes == 8);
      };
      const auto components = static_cast<int32_t>(std::ranges::count_if(lanes_, belongs));
      if (components == 0) continue;
      const int64_t size = components * parcel_entries_ * bytes;
      char* data = allocate(size);
      fill_and_wait(data, 0, size);
      halo_.parcels_.push_back({.data = data,
                                .count = parcel_entries_,
                                .type = bytes == 8 ? GSNCCL_I64 : GSNCCL_I32,
                                .components = components});
      for (HaloLane& lane : halo_.parcel_lanes_) {
        if (belongs(lane))
          lane = {std::exchange(data, data + parcel_entries_ * bytes), bytes, lane.log_size};
      }
    }
    halo_.departures_ = upload(departures_);
    halo_.arrivals_ = upload(arrivals_);
  }

  void make_view() {
    // Close to the wrap, so that every run crosses it.
    constexpr uint32_t kFirstRound = UINT32_MAX - 255;
    constexpr uint32_t kWordsPerSweeper = 1024;
    if (!driven_.empty()) halo_.vigil_ = gpu_.watchdog().watch(halo_.driven_, {});
    std::vector<uint8_t> sizes;
    uint32_t first_sizes = 0;
    for (const HaloLane& lane : lanes_) {
      if (sizes.size() < inbox::View::kSizedLanes)
        first_sizes |= 1U << lane.log_size << 4 * sizes.size();
      sizes.push_back(1U << lane.log_size);
    }
    const auto on_device = [&](const EntryNumbers& numbering) {
      return inbox::Numbering{upload(numbering.table).data(), numbering.range};
    };
    halo_.gives_ = upload(gives_);
    halo_.takes_ = upload(takes_);
    const std::span<inbox::Patch> patches = upload(tables_.patches);
    const size_t peer_bytes = std::span(peers_).size_bytes();
    char* place = allocate(static_cast<int64_t>(sizeof(inbox::Station) + peer_bytes));
    halo_.view_ = {.version = GSNCCL_VIEW_VERSION,
                   .sweepers = divide_up(pitch_, kWordsPerSweeper),
                   .shape = tables_.shape,
                   .count = kFirstRound,
                   .pitch = pitch_,
                   .sizes = first_sizes,
                   .lanes = static_cast<uint32_t>(lanes_.size()),
                   .peers = static_cast<uint16_t>(peers_.size()),
                   .is_box = halo_.view_.is_box,
                   .has_zones = tables_.has_zones,
                   .inbox = own_inbox(),
                   .patches = patches.data(),
                   .failed = gpu_.failed(),
                   .station = reinterpret_cast<inbox::Station*>(place),
                   .given = on_device(tables_.given),
                   .taken = on_device(tables_.taken)};
    if (tables_.taken.range.count == tables_.ghost_cells()) halo_.view_.taken.table = nullptr;
    const inbox::Station station{.view = halo_.view_,
                                 .vigil = halo_.vigil_.get(),
                                 .failed = gpu_.failed(),
                                 .alarm = gpu_.alarm(),
                                 .sources = upload(sources_).data(),
                                 .sizes = upload(sizes).data(),
                                 .patches = patches.data(),
                                 .patch_count = static_cast<uint32_t>(patches.size()),
                                 .peers = static_cast<uint32_t>(peers_.size()),
                                 .round = kFirstRound};
    copy_and_wait(place, &station, sizeof station);
    if (peer_bytes > 0) copy_and_wait(place + sizeof station, peers_.data(), peer_bytes);
  }

  char* allocate(int64_t bytes) {
    const std::shared_ptr<const Pool::Block> block = gpu_.tables().allocate(bytes);
    halo_.memory_.push_back(block);
    return block->data;
  }

  template <class T>
  std::span<T> upload(const std::vector<T>& table) {
    if (table.empty()) return {};
    const size_t bytes = std::span(table).size_bytes();
    char* data = allocate(static_cast<int64_t>(bytes));
    copy_and_wait(data, table.data(), bytes);
    return {reinterpret_cast<T*>(data), table.size()};
  }

  KernelHalo& halo_;
  Gpu& gpu_;
  const Lists& lists_;
  std::vector<HaloLane> lanes_;
  HaloTables tables_;
  std::vector<int> driven_;
  Transport* direct_ = nullptr;
  int64_t cells_ = 0;
  uint32_t pitch_ = 0;
  int64_t parcel_entries_ = 0;
  std::shared_ptr<const Pool::Block> block_;  // the driven peers' headers, and then the inbox
  std::vector<inbox::Peer> peers_;
  std::vector<inbox::Source> sources_;
  std::vector<Move> gives_, takes_, departures_, arrivals_;
};

void KernelHalo::open(Setup& setup, const Plan& plan, FieldList fields, int version) {
  const Schedule& schedule = plan.schedule();
  serial_ = comm_.next_serial();
  entries_ = schedule.transfer_counts;
  std::optional<Builder> builder;
  setup.attempt([&] {
    require(version == GSNCCL_VIEW_VERSION, "version is ", version, ", but this library makes ",
            "views of version ", int{GSNCCL_VIEW_VERSION});
    require(schedule.flows[kTransfer] != nullptr,
            "plan is made from ids, so it folds: a halo needs a box, ghosts, lists or a forest");
    require((schedule.uncopyable >> kForward & 1) == 0,
            "plan gives some entry two sources, but a halo copies");
    std::vector<HaloLane> lanes = lanes_of(fields, 0, nullptr, contents_);
    comm_.usable_device();
    require(plan.has_device(), "plan was made with config.host_only, but a halo is for kernels");
    load_halo_kernels();
    driven_.plan_name = [number = plan.serial()] { return text("a halo of plan ", number); };
    builder.emplace(*this, plan, std::move(lanes));
  });
  const bool any_forwards = setup.agree(builder && builder->forwards() ? 1 : 0) != 0;
  setup.agree_on("the hash of the fields' types and components", static_cast<int64_t>(contents_));
  builder->meet_peers(setup);
  Lists forwarded;
  setup.attempt([&] { forwarded = builder->finish(); });
  setup.agree();
  if (!any_forwards) return;
  forwarding_.connect(setup,
                      schedule_lists(setup, builder->parcel_entries(), std::move(forwarded)));
  int64_t record = 0;
  for (const gsnccl_field& parcel : parcels_)
    record += parcel.components * (parcel.type == GSNCCL_I64 ? 8 : 4);
  if (record > 0) forwarding_.reserve(record, GSNCCL_TAG_APPLY);
}

}  // namespace gsnccl
