#include "transport/mapped/mappings.hpp"

#include "transport/mapped/mailbox.hpp"

namespace gsnccl {
namespace {

struct Invitation {
  Offer offer;
  uint64_t slab;  // its number
  int64_t slab_bytes;
  int64_t offset;  // of the block
  bool slab_is_shared;
  uint64_t has_slab;  // the one of the receiver's that the sender has mapped already
  uint64_t mailbox;
};

// One peer's failure leaves the others as they are.
template <class Work>
void attempt_for(Mapping& mapping, const Work& work) {
  try {
    if (!mapping.failure) work();
  } catch (const Error& error) {
    mapping.failure = error;
  }
}

}  // namespace

std::vector<Mapping> Mappings::trade(Setup& setup, std::span<const int> ranks,
                                     const Pool::Block* block, std::span<const Offer> offers) {
  std::vector<Mapping> mappings;
  std::vector<Invitation> invitations;
  std::optional<Mailbox> mailbox;
  std::optional<File> shared;
  setup.attempt([&] {
    mappings.resize(ranks.size());
    invitations.resize(ranks.size());
    for (size_t r = 0; r < ranks.size(); ++r) {
      attempt_for(mappings[r], [&] {
        const Nearness nearness = gpu_.messenger().ledger().account(ranks[r]).nearness;
        require(nearness.same_host, "the peer is on another host");
        require(nearness.same_domain, "the peer has another direct_domain");
        if (!mailbox) mailbox.emplace();
      });
    }
  });
  setup.trade<Invitation>(
      ranks,
      [&](size_t r) {
        return Invitation{offers[r],
                          block->slab_number,
                          block->slab.bytes(),
                          block->data - block->slab.data(),
                          !block->has_own_slab(),
                          last_slabs_[ranks[r]].number,
                          mailbox ? mailbox->address() : 0};
      },
      [&](size_t r, const Invitation& invitation) {
        invitations[r] = invitation;
        mappings[r].offer = invitation.offer;
        if (invitation.has_slab == block->slab_number) return;
        attempt_for(mappings[r], [&] {
          if (!shared) shared = block->slab.share();
          Mailbox::send(invitation.mailbox, setup.rank(), *shared);
        });
      });

  // This only tells each peer that our file is in its mailbox.
  setup.trade<bool>(ranks, [](size_t) { return true; }, [](size_t, bool) {});
  setup.attempt([&] {
    std::map<int, File> files;
    if (mailbox) files = mailbox->collect();
    for (size_t r = 0; r < ranks.size(); ++r) {
      attempt_for(mappings[r], [&] {
        const Invitation& invitation = invitations[r];
        LastSlab& last = last_slabs_[ranks[r]];
        std::shared_ptr<const Slab> slab = last.slab;
        if (last.number != invitation.slab) {
          require(files.contains(ranks[r]), "the peer could not pass its memory to this process");
          slab = std::make_shared<Slab>(gpu_.device().ordinal, invitation.slab_bytes,
                                        &files[ranks[r]]);
        }
        if (invitation.slab_is_shared) last = {invitation.slab, slab};
        mappings[r].block = slab->data() + invitation.offset;
        mappings[r].slab = std::move(slab);
      });
    }
  });
  return mappings;
}

}  // namespace gsnccl
